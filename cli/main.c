/* Dispatch through the command table. */
#include "cli/base/output.h"
#include "cli/base/process_setup.h"
#include "cli/base/program.h"
#include "cli/help.h"
#include "cli/remote/remote.h"
#include "core/base/oom.h"

#include <errno.h>
#include <string.h>

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = program.commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

/* Returns the subcommand that the word names, or else the command itself. The word may be NULL. */
static const struct command *find_subcommand(const struct command *command, const char *word)
{
    for (const struct command *const *sub = command->subcommands; word && sub && *sub; sub++)
        if (strcmp((*sub)->name + strlen(command->name) + 1, word) == 0)
            return *sub;
    return command;
}

/* Returns the exit status. */
static int explain_oom(int status, struct error *err)
{
    if (!err->text[0] || status == EXIT_USAGE)
        error_set(err, ENOMEM, "out of memory, so the output may be incomplete");
    else if (err->code != ENOMEM)
        error_prefix(err, "memory ran out, which may be the real cause of this");
    return status == EXIT_SUCCESS || status == EXIT_USAGE ? EXIT_FAILURE : status;
}

static int execute(const struct command *command, int argc, char **argv)
{
    struct error err = { 0 };
    SCOPED(args_free) struct args args = { 0 };
    int status = EXIT_SUCCESS;
    bool is_parsed = args_parse(&args, &command->options, argc, argv, &err);
    is_quiet = args_has(&args, OPT_QUIET);
    if (!is_parsed)
        status = EXIT_USAGE;
    else if (args_has(&args, OPT_HELP))
        print_command_help(stdout, command);
    else
        status = command->run(&args, &err);
    if (oom_thread_count())
        status = explain_oom(status, &err);

    if (err.text[0] && status == EXIT_USAGE)
        say("%s (see `hearth %s --help`)", err.text, command->name);
    else if (err.text[0])
        say("%s", err.text);
    return status;
}

static bool is_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* -q may come before a command or a subcommand too. */
static void move_quiet_flag_back(char **words)
{
    if (!words[0] || !words[1] || (strcmp(words[0], "-q") != 0 && strcmp(words[0], "--quiet") != 0))
        return;
    char *flag = words[0];
    words[0] = words[1];
    words[1] = flag;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    move_quiet_flag_back(argv + 1);
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
        puts(program.version);
        return EXIT_SUCCESS;
    }
    bool wants_help = is_help(argv[1]);
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    const char *name = argv[wants_help ? 2 : 1];
    const struct command *command = find_command(name);
    if (!command) {
        program.refuse_unknown(name);
        return EXIT_USAGE;
    }
    if (command->subcommands && !wants_help)
        move_quiet_flag_back(argv + 2);
    const struct command *chosen = find_subcommand(command, argv[wants_help ? 3 : 2]);
    if (!chosen->run && !wants_help && !(argv[2] && is_help(argv[2]))) {
        program.refuse_unknown(name);
        return EXIT_USAGE;
    }
    if (chosen->run && !wants_help) {
        int words = chosen == command ? 1 : 2;
        argv[words] = (char *)chosen->name;
        return execute(chosen, argc - words, argv + words);
    }
    print_command_help(stdout, chosen);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    save_inherited_state();
    remote_save_environment();
    int status = dispatch(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status == EXIT_SUCCESS) {
        struct error err;
        error_set(&err, errno, "%s", strerror(errno));
        explain_stdout_failure(&err);
        say("%s", err.text);
        return EXIT_FAILURE;
    }
    return status;
}
