/* A command describes itself in one struct, which drives dispatch, parsing and --help. */
#pragma once

#include "cli/args.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    const char *summary;  /* one line, for the list of commands */
    const char *usage;    /* what follows "hearth NAME" */
    const char *details;  /* a paragraph for --help, or NULL */
    const char *examples; /* lines that each end in a newline */
    struct option_set options;
    /* Gives the exit status. Whatever is left in *err is shown, so set it only on failure. */
    int (*run)(const struct args *args, struct error *err);
};

/* Prints "hearth: " and one line to stderr. */
void say(const char *format, ...) PRINTF_LIKE(1);
