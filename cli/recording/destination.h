/* Where a recording goes, and what becomes of the files that were there.
 *
 * A file is begun under a temporary name, so that an unwritable place is found before the command
 * runs. It takes its name when the recording starts, so that it can be read while it grows. The
 * earlier NAME becomes NAME.old then, but the earlier NAME.old is only set aside: it is deleted
 * when the new recording has turned out to be worth it. */
#pragma once

#include "cli/base/existing_file.h"
#include "cli/recording/launch.h"
#include "core/profile/profile.h"

#define DESTINATION_NONE           \
    {                              \
        .fd = -1, .earlier_fd = -1 \
    }

enum destination_outcome {
    DESTINATION_AS_ASKED,
    DESTINATION_FAILED_AT_ONCE, /* the earlier files are back in their places */
    DESTINATION_TAKEN_AWAY,     /* something else removed or replaced the file, so this is a copy */
};

/* Start from DESTINATION_NONE. */
struct destination {
    int fd;
    const char *name; /* as the user gave it, unless the recording had to go elsewhere */
    bool is_file;     /* and not a pipe or a device */

    const char *asked;
    char *const *command;
    char path[PATH_MAX];
    int earlier_fd; /* holds the lock on the file that had the name */
    bool is_claimed, is_finished;
    enum destination_outcome outcome;
    /* Each is "" unless there is such a file. */
    struct sibling_path temporary, earlier, set_aside, older, elsewhere;
};

/* "-" is standard output. Refuses a program, a file that the command uses, and a file that is being
 * recorded. The command may be NULL. */
bool destination_open(struct destination *destination, const char *name, char *const *command,
                      struct error *err) MUST_CHECK;
/* Gives the file its name. Call it before the command starts: it fails if another recorder has
 * taken the name meanwhile. */
bool destination_claim(struct destination *destination, struct error *err) MUST_CHECK;
/* Decides which files stay, and may change `name`. `profile` is NULL if it could not be written to
 * its end, and `ended` is NULL unless there was a command and it ended by itself. */
bool destination_finish(struct destination *destination, const struct profile *profile,
                        const struct launch *ended, struct error *err);
/* Says where the earlier file is. With `quiet`, it speaks only of what is unusual. */
void destination_report(const struct destination *destination, bool quiet);
/* Without destination_finish, this removes the new file and puts the earlier ones back. */
void destination_close(struct destination *destination);
