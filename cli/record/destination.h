/* The output file of a recording, and what happens to the files that were there.
 *
 * The file is created under a temporary name, so that an unwritable location is detected before the
 * command runs. It gets its real name when the recording starts, so that it can be read while it
 * grows. The previous NAME then becomes NAME.old. The previous NAME.old is only set aside, and is
 * deleted once the new recording has turned out to be worth keeping. */
#pragma once

#include "cli/base/existing_file.h"
#include "cli/target/launch.h"
#include "core/profile/profile.h"

#define DESTINATION_NONE           \
    {                              \
        .fd = -1, .earlier_fd = -1 \
    }

enum destination_outcome {
    DESTINATION_AS_ASKED,
    DESTINATION_FAILED_AT_ONCE, /* the previous files have been restored */
    DESTINATION_REWRITTEN,      /* something else removed or replaced the file, so this is a copy */
};

/* Start from DESTINATION_NONE. */
struct destination {
    int fd;
    const char *name; /* as the user gave it, unless the recording had to go elsewhere */
    bool is_file;     /* as opposed to a pipe or a device */

    const char *asked;
    char *const *command;
    char path[PATH_MAX];
    int earlier_fd; /* holds the lock on the file that had the name */
    bool is_claimed, is_finished;
    enum destination_outcome outcome;
    /* Each is "" unless there is such a file. */
    struct sibling_path temporary, earlier, set_aside, older, elsewhere;
};

/* Returns false if the name is "-", a pipe or a device. */
bool destination_is_file(const char *name);
/* "-" is standard output. Refuses a program, a file that the command uses, and a file that is being
 * recorded. The command may be NULL. */
bool destination_open(struct destination *destination, const char *name, char *const *command,
                      struct error *err) MUST_CHECK;
/* Renames the file to its real name. Call it before the command starts, since it fails if another
 * recorder has taken the name meanwhile. */
bool destination_claim(struct destination *destination, struct error *err) MUST_CHECK;
/* Decides which files stay, and may change `name`. `profile` is NULL if it could not be written
 * completely. `ended` is NULL unless there was a command and it exited by itself. */
bool destination_finish(struct destination *destination, const struct profile *profile,
                        const struct launch *ended, struct error *err);
/* Prints where the previous file is. With -q, it prints only unusual outcomes. */
void destination_report(const struct destination *destination);
/* Adds to an error from the recorder what was saved, and what to do. */
void destination_explain_failure(const struct destination *destination, bool had_begun,
                                 struct error *err);
/* Without destination_finish, this removes the new file and restores the previous ones. */
void destination_close(struct destination *destination);
