/* Finds the git commit that a program was run from, by reading .git. It does not run git, which
 * under sudo would obey the settings of another user's checkout. */
#pragma once

#include "collector/proc/file_view.h"

struct commit {
    char text[65]; /* in hex, or "" if there is none */
};

/* Uses the first checkout that contains the executable, the first argument that is a file (such as
 * a script), or the working folder. The view may be NULL. */
struct commit commit_of_command(const struct file_view *view, char *const *argv);
struct commit commit_of_task(uint32_t tid);
