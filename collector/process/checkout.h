/* Finds the git commit that a program was run from, by reading .git. It starts no program, since
 * git would obey the settings of a checkout that is not root's. */
#pragma once

#include "collector/symbols/file_view.h"

struct commit {
    char text[65]; /* in hex, or "" if there is none */
};

/* The checkout is the first found around the executable, around the first argument that is a file
 * (such as a script), or around the working folder. The view may be NULL. */
struct commit commit_of_command(const struct file_view *view, char *const *argv);
struct commit commit_of_task(uint32_t tid);
