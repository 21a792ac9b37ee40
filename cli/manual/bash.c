#include "cli/manual/manual.h"
#include "cli/manual/walk.h"

static const char *const kind_names[] = {
    [WORD_ANY] = "any",
    [WORD_FILE] = "file",
    [WORD_FOLDER] = "folder",
    [WORD_USER] = "user",
    [WORD_PID] = "pid",
    [WORD_CHOICE] = "choice ",
    [WORD_COMMAND] = "command",
    [WORD_EVENT] = "event",
    [WORD_RECORDED_EVENT] = "recorded_event",
    [WORD_FUNCTION] = "function",
    [WORD_FUNCTION_OR_FILE] = "function_or_file",
};

static void write_subcommands(FILE *out, const struct command *const *commands)
{
    fputs("        subcommands=(", out);
    for (; commands && *commands; commands++)
        fprintf(out, " %s", last_word(*commands));
    fputs(" )\n", out);
}

static void write_option(FILE *out, const struct option_spec *spec)
{
    char value[300] = "flag";
    if (spec->value && !value_is_optional(spec)) {
        struct expected_word word = expected_value(spec);
        snprintf(value, sizeof value, "%s%s", kind_names[word.kind], word.choices);
    }
    fprintf(out, "            [--%s]='%s'", option_name(spec->id), value);
    if (spec->letter)
        fprintf(out, " [-%c]='%s'", spec->letter, value);
    fputc('\n', out);
}

void write_bash_table(FILE *out)
{
    fputs("\n_hearth_describe() {\n    case $1 in\n    '')\n", out);
    write_subcommands(out, program.commands);
    fputs("        operand=any options=([--help]=flag [--version]=flag)\n        ;;\n", out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        fprintf(out, "    '%s')\n", command->name);
        write_subcommands(out, command->subcommands);
        fprintf(out, "        operand=%s options=(\n", kind_names[expected_operand(command)]);
        struct option_list options;
        option_list_build(&options, &command->options);
        vec_each(spec, &options)
            write_option(out, spec);
        fputs("        )\n        ;;\n", out);
    }
    fputs("    *) return 1 ;;\n    esac\n}\n", out);
}
