/* Turns a process's arguments, as /proc/PID/cmdline has them, into a line that is fit to keep. */
#pragma once

#include "core/base/buffer.h"

/* Appends the word, in quotes if a shell would need them, and after a space unless it is first. */
void add_shell_word(struct buffer *out, const char *word);

/* Strings that each end in a NUL, except perhaps the last. */
struct raw_arguments {
    const char *bytes;
    size_t size;
    bool is_cut; /* there was more */
};

/* Whether a process has written a title over them, judging by their form alone. */
bool looks_like_title(struct raw_arguments arguments);

/* These return a line whose credentials are masked, for the caller to free, or NULL if memory runs
 * out. A line that was cut ends in " …" in place of its last, partial word. */
char *masked_command_line(struct raw_arguments arguments);
/* It has only the first string, since what follows is the remains of the arguments. */
char *masked_title(struct raw_arguments arguments);
