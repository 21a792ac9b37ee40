#include "cli/manual/manual.h"
#include "cli/manual/walk.h"

#include <string.h>

static const char *const environment[][2] = {
    { "HEARTH_SERVER", "The team server that `push` and `record --push` send to." },
    { "HEARTH_TOKEN", "The token for that server. To `serve`, it is the owner's token." },
    { "HEARTH_CA_FILE", "A PEM file of the certificate authorities to trust." },
    { "HEARTH_STORE", "The default of `--store` in `hearth token`." },
    { "DEBUGINFOD_URLS", "The servers that `--debuginfod` asks." },
    { "BROWSER", "The command that opens the viewer." },
    { "NO_COLOR", "Turns off colours in the terminal." },
};

static void write_character(FILE *out, char character)
{
    /* roff would print look-alikes of these, which a shell does not take. */
    static const char *const escapes[128] = { ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
                                              ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha" };
    unsigned char code = (unsigned char)character;
    if (code < COUNT_OF(escapes) && escapes[code])
        fputs(escapes[code], out);
    else
        fputc(character, out);
}

/* What stands in backquotes becomes bold. */
static void write_text(FILE *out, const char *text)
{
    bool bold = false;
    for (bool at_start = true; *text; at_start = *text++ == '\n') {
        if (at_start && *text == '.')
            fputs("\\&", out);
        if (*text == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", out);
        else
            write_character(out, *text);
    }
}

static void write_between(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    write_text(out, text);
    fputs(after, out);
}

struct page_name page_name(const struct command *command)
{
    struct page_name name;
    snprintf(name.text, sizeof name.text, "hearth-%s", command->name);
    for (char *space = name.text; (space = strchr(space, ' '));)
        *space = '-';
    return name;
}

/* Options and paths must not be hyphenated, and without that a justified line has wide gaps. */
static void write_head(FILE *out, const char *name, const char *summary)
{
    write_between(out, ".TH ", name, " 1 \"\" \"hearth " HEARTH_VERSION "\" \"hearth manual\"\n");
    write_between(out, ".nh\n.ad l\n.SH NAME\n", name, " \\- ");
    write_between(out, "", summary, "\n.SH SYNOPSIS\n");
}

static void write_command_entry(FILE *out, const struct command *command)
{
    write_between(out, ".TP\n.BR ", page_name(command).text, " (1)\n");
    write_between(out, "", command->summary, ".\n");
}

static void write_option(FILE *out, const struct option_spec *spec)
{
    fputs(".TP\n", out);
    if (spec->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", spec->letter);
    write_between(out, "\\fB\\-\\-", option_name(spec->id), "\\fR");
    if (spec->value)
        write_between(out, " \\fI", spec->value, "\\fR");
    write_between(out, "\n", spec->help, spec->help[strlen(spec->help) - 1] == '.' ? "\n" : ".\n");
}

/* Examples are filled like prose, so that a long one wraps on a narrow terminal. */
static void write_examples(FILE *out, const char *lines)
{
    fputs(".SH EXAMPLES\n", out);
    for (; *lines; lines += *lines == '\n') {
        fputs(".HP\n\\&", out);
        for (; *lines && *lines != '\n'; lines++)
            write_character(out, *lines);
        fputc('\n', out);
    }
}

void write_command_page(FILE *out, const struct command *command)
{
    write_head(out, page_name(command).text, command->summary);
    write_between(out, "\\fBhearth ", command->name, "\\fR ");
    write_between(out, "", command->usage, "\n.SH DESCRIPTION\n");
    write_between(out, "", command->summary, ".\n");
    if (command->details)
        write_between(out, ".PP\n", command->details, "\n");
    if (command->subcommands)
        fputs(".SH SUBCOMMANDS\n", out);
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        write_command_entry(out, *sub);
    fputs(".SH OPTIONS\n", out);
    struct option_list options;
    option_list_build(&options, &command->options);
    vec_each(spec, &options) {
        if (spec->is_selector && !spec[-1].is_selector)
            write_between(out, ".PP\n", selectors_heading(&command->options), "\n");
        write_option(out, spec);
    }
    write_examples(out, command->examples);
    fputs(".SH SEE ALSO\n.BR hearth (1)\n", out);
}

void write_overview_page(FILE *out)
{
    write_head(out, "hearth", program.summary);
    write_text(out, "`hearth` COMMAND [OPTIONS]\n");
    write_between(out, ".br\n", "`hearth --help` | `--version`", "\n.SH DESCRIPTION\n");
    write_text(out, "hearth records a program's stacks with no rebuild, and shows them as "
                    "flamegraphs, a timeline, source and assembly, in a browser or a terminal. A "
                    "profile is one file, which opens on any machine.\n");
    write_between(out, ".PP\n", program.advice, " ");
    write_text(out, "`hearth doctor` says what this machine allows you to record.\n");
    fputs(".SH COMMANDS\n", out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        write_command_entry(out, command);
    fputs(".SH ENVIRONMENT\n", out);
    for (size_t i = 0; i < COUNT_OF(environment); i++) {
        write_between(out, ".TP\n.B ", environment[i][0], "\n");
        write_between(out, "", environment[i][1], "\n");
    }
    write_between(out, ".SH FILES\n.TP\n.I profile.hearth\n",
                  "What `record` writes and the other commands read, unless told otherwise.", "\n");
    write_between(out, ".TP\n.I ", "~/.config/hearth/config", "\nTeam servers and their tokens.\n");
    write_between(out, ".SH EXIT STATUS\n",
                  "0 on success, 1 on failure and 2 on wrong usage, unless a command's page says "
                  "otherwise. Those that run a program give its status.",
                  "\n");
    fputs(".SH SEE ALSO\n.BR perf (1)\n.PP\nThe whole manual is in\n.I share/doc/hearth\n"
          "under the prefix that hearth is installed in, such as\n.IR /usr .\n",
          out);
}
