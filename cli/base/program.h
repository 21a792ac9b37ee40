/* What differs between the two executables. cli/commands.c defines it for the full hearth, and
 * packaging/recorder/commands.c for the recorder-only build, which links only the code that its
 * commands use. */
#pragma once

#include "cli/base/command.h"

struct program {
    const char *version; /* the line that --version prints */
    const char *summary;
    const char *advice;                    /* the last paragraph of --help */
    const struct command *const *commands; /* ends in NULL */
    /* Also for a command without `run`, of which the build has only subcommands. */
    void (*refuse_unknown)(const char *name);
};

extern const struct program program;
