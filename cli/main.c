/* The command table, and dispatch through it. */
#include "cli/help.h"

#include <errno.h>
#include <string.h>

extern const struct command run_command, record_command, serve_command, info_command,
    report_command, annotate_command, script_command, top_command, stat_command, list_command,
    export_command, import_command, symbolize_command, doctor_command;

/* In the order of --help. */
static const struct command *const commands[] = {
    &run_command,      &record_command, &serve_command,     &info_command,   &report_command,
    &annotate_command, &script_command, &top_command,       &stat_command,   &list_command,
    &export_command,   &import_command, &symbolize_command, &doctor_command,
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int execute(const struct command *command, int argc, char **argv)
{
    struct error err = { 0 };
    SCOPED(args_free) struct args args = { 0 };
    int status = EXIT_SUCCESS;
    if (!args_parse(&args, &command->options, argc, argv, &err))
        status = EXIT_USAGE;
    else if (args_has(&args, "help"))
        print_command_help(stdout, command);
    else
        status = command->run(&args, &err);

    if (err.text[0] && status == EXIT_USAGE)
        say("%s (see `hearth %s --help`)", err.text, command->name);
    else if (err.text[0])
        say("%s", err.text);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr, commands, COUNT_OF(commands));
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
        puts("hearth " HEARTH_VERSION);
        return EXIT_SUCCESS;
    }
    bool wants_help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                      strcmp(argv[1], "-h") == 0;
    if (wants_help && argc == 2) {
        print_overview(stdout, commands, COUNT_OF(commands));
        return EXIT_SUCCESS;
    }
    const char *name = argv[wants_help ? 2 : 1];
    const struct command *command = find_command(name);
    if (!command) {
        say("'%s' is not a hearth command; `hearth --help` lists them, and `hearth run %s` "
            "profiles a program of that name",
            name, name);
        return EXIT_USAGE;
    }
    if (!wants_help)
        return execute(command, argc - 1, argv + 1);
    print_command_help(stdout, command);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status == EXIT_SUCCESS) {
        say("cannot write to standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
