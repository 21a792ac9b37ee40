/* Makes a copy of a profile that is fit to hand on. It holds no string that only something left out
 * used, so no query or export of it can show one. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

/* The numbers are stored with share links. */
enum omission {
    /* The text, also where it serves as a name, as a regular expression does. The names of files
     * and the numbers of lines stay. */
    OMIT_SOURCE = 1,
    OMIT_CODE = 2, /* with the names of what only the code refers to */
    /* With all that may quote one: tracepoint fields, sample labels, facts of unknown meaning, and
     * the words that a notice took from an input. The names of threads and binaries stay. */
    OMIT_COMMANDS = 4,
    OMIT_KERNEL_POINTERS = 8, /* in fields, names and addresses; each gets a number in its place */
    OMIT_ARGUMENTS = 16,      /* of the command, whose program stays, and of processes */
    OMIT_FIELDS = 32,         /* of tracepoints */
    OMIT_PRIVATE_LABELS = 64,
    OMIT_EVERYTHING = 127,
};

/* The words for the first three, by the number of the bit, and then NULL. */
extern const char *const omission_names[];

/* `omissions` are enum omission bits. Every sample stays, and so does the ending. NULL on
 * failure. */
struct profile *profile_redact(const struct profile *profile, uint32_t omissions,
                               struct error *err);

bool profile_has_fields(const struct profile *profile); /* of tracepoints */
