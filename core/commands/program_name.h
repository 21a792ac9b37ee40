/* What can be shown of a recorded command without its arguments. */
#pragma once

#include "core/base/macros.h"

/* The program as it was typed, past `env` and its variables. A target in words, such as "all CPUs"
 * or "nginx (pid 12)", has no arguments and stays whole. The caller frees it; NULL when memory runs
 * out. */
char *command_without_arguments(const char *command);

/* Whether a word of the title is an option, or one of the command's arguments. It is also true when
 * memory runs out. */
bool repeats_arguments(const char *title, const char *command);
