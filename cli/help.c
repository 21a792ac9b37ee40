#include "cli/help.h"

#include "cli/base/program.h"

#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 28 };

/* The output must already stand at `indent`. */
static void print_wrapped(FILE *out, const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

void print_overview(FILE *out)
{
    fprintf(out,
            "hearth, %s\n\nUsage: hearth COMMAND [OPTIONS]\n       hearth --version\n\nCommands:\n",
            program.summary);
    for (const struct command *const *command = program.commands; *command; command++)
        fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
    fputc('\n', out);
    print_wrapped(out, program.advice, 0);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
    int column = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", option_name(spec->id));
    if (spec->value)
        column += fprintf(out, " %s", spec->value);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(out, spec->help, HELP_COLUMN);
}

void print_command_help(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: hearth %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    if (command->details) {
        fputc('\n', out);
        print_wrapped(out, command->details, 0);
    }
    if (command->subcommands)
        fputs("\nSubcommands:\n", out);
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        fprintf(out, "  %-11s%s\n", (*sub)->name + strlen(command->name) + 1, (*sub)->summary);
    struct option_list options;
    option_list_build(&options, &command->options);
    fputs("\nOptions:\n", out);
    vec_each(spec, &options) {
        if (spec->is_selector && !spec[-1].is_selector)
            fprintf(out, "\n%s\n", selectors_heading(&command->options));
        print_option(out, spec);
    }
    fputs("\nExamples:\n", out);
    for (const char *line = command->examples; *line;) {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}
