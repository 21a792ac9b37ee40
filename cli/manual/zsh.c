#include "cli/manual/manual.h"
#include "cli/manual/walk.h"

#include <string.h>

static const char *const actions[] = {
    [WORD_ANY] = " ",
    [WORD_FILE] = "_files",
    [WORD_FOLDER] = "_files -/",
    [WORD_USER] = "_users",
    [WORD_PID] = "_sequence _pids",
    [WORD_EVENT] = "{_hearth_name event}",
    [WORD_RECORDED_EVENT] = "{_hearth_name recorded_event}",
    [WORD_FUNCTION] = "{_hearth_name function}",
};

/* Inside single quotes, and as a field of a specification for _arguments. */
static void write_escaped(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr("[]:\\", text[i]) ? "\\" : "", text[i]);
}

static size_t first_sentence_length(const char *text)
{
    const char *end = strstr(text, ". ");
    size_t length = end ? (size_t)(end - text) : strlen(text);
    return length - (length && text[length - 1] == '.');
}

static void write_subcommands(FILE *out, const struct command *const *commands)
{
    fputs("        subcommands=(\n", out);
    for (; commands && *commands; commands++) {
        fprintf(out, "            '%s:", last_word(*commands));
        write_escaped(out, (*commands)->summary, strlen((*commands)->summary));
        fputs("'\n", out);
    }
    fputs("        )\n", out);
}

/* Each is marked as repeatable, since hearth takes any option again. */
static void write_option(FILE *out, const struct option_spec *spec, bool is_short)
{
    bool optional = value_is_optional(spec);
    if (is_short)
        fprintf(out, "            '*-%c%s[", spec->letter, optional ? "-" : spec->value ? "+" : "");
    else
        fprintf(out, "            '*--%s%s[", option_name(spec->id),
                optional      ? "=-"
                : spec->value ? "="
                              : "");
    write_escaped(out, spec->help, first_sentence_length(spec->help));
    fputc(']', out);
    if (spec->value) {
        struct expected_word word = expected_value(spec);
        fputs(optional ? "::" : ":", out);
        write_escaped(out, spec->value, strlen(spec->value));
        if (word.kind == WORD_CHOICE)
            fprintf(out, ":(%s)", word.choices);
        else
            fprintf(out, ":%s", actions[word.kind]);
    }
    fputs("'\n", out);
}

static void write_command(FILE *out, const struct command *command)
{
    fprintf(out, "    '%s')\n", command->name);
    write_subcommands(out, command->subcommands);
    fputs("        specs=(\n", out);
    struct option_list options;
    option_list_build(&options, &command->options);
    vec_each(spec, &options) {
        write_option(out, spec, false);
        if (spec->letter)
            write_option(out, spec, true);
    }
    if (expected_operand(command) == WORD_COMMAND)
        fputs("            '(-)*:::command:_hearth_command'\n", out);
    else if (expected_operand(command) == WORD_FILE)
        fputs("            '*:file:_files'\n", out);
    else if (expected_operand(command) == WORD_FUNCTION_OR_FILE)
        fputs("            '*:function or file:{_hearth_name function || _files}'\n", out);
    fputs("        )\n        ;;\n", out);
}

void write_zsh_table(FILE *out)
{
    fputs("\n_hearth_describe() {\n    case $1 in\n    '')\n", out);
    write_subcommands(out, program.commands);
    fputs("        specs=('(- *)--version[Print the version]')\n        ;;\n", out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        write_command(out, command);
    fputs("    *) return 1 ;;\n    esac\n}\n\n_hearth \"$@\"\n", out);
}
