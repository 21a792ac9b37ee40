/* A command describes itself in one struct, which drives dispatch, parsing and --help. */
#pragma once

#include "cli/base/args.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;  /* one line, for the list of commands */
    const char *usage;    /* what follows "hearth NAME" */
    const char *details;  /* a paragraph for --help, or NULL */
    const char *examples; /* lines that each end in a newline */
    struct option_set options;
    /* Returns the exit status. Whatever is left in *err is shown, so set it only on failure. */
    int (*run)(const struct args *args, struct error *err);
    /* NULL, or a list that ends in NULL. Each is named in full, as in "sched latency", and must be
     * the next word. Without one, the command itself runs. */
    const struct command *const *subcommands;
};

/* Prints "hearth: " and one line to stderr. A URL in it loses its query and its secrets. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* The same for what is neither a result nor an error, so -q silences it. */
void note(const char *format, ...) PRINTF_LIKE(1);
/* main sets it for -q. */
extern bool is_quiet;
