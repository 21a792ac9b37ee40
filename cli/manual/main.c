/* The build's tool, which is not installed. */
#include "cli/manual/manual.h"
#include "cli/manual/walk.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

static bool finish(FILE *file, const char *name)
{
    if (file && !(ferror(file) | fclose(file)))
        return true;
    say("cannot write %s: %s", name, strerror(errno));
    return false;
}

/* A NULL command is hearth itself. */
static bool write_page(const char *folder, const struct command *command)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.1", folder, command ? page_name(command).text : "hearth");
    FILE *file = fopen(path, "w");
    if (file && command)
        write_command_page(file, command);
    else if (file)
        write_overview_page(file);
    return finish(file, path);
}

static bool write_pages(const char *folder)
{
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        if (!write_page(folder, command))
            return false;
    return write_page(folder, NULL);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "man") == 0)
        return write_pages(argv[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (argc == 2 && strcmp(argv[1], "bash") == 0) {
        write_bash_table(stdout);
    } else if (argc == 2 && strcmp(argv[1], "zsh") == 0) {
        write_zsh_table(stdout);
    } else {
        fputs("Usage: write_manual man FOLDER | bash | zsh\n", stderr);
        return EXIT_USAGE;
    }
    return finish(stdout, "to standard output") ? EXIT_SUCCESS : EXIT_FAILURE;
}
