/* Turns an uploaded file into a .hearth file in another process, so that no parser's fault or
 * appetite reaches the server. Any thread may call these. */
#pragma once

#include "core/base/error.h"

#include <stdatomic.h>

/* The command's last line begins with this if the file is sound but beyond a limit. */
#define CONVERSION_TOO_LARGE "too large"

struct converter {
    /* Reads standard input, writes standard output, and ends a failure with a line on standard
     * error. It limits its own memory. The first word is a path, and NULL follows the last. */
    const char *const *command;
    int64_t longest_ns;
    atomic_bool stopping; /* ends those under way */
};

/* Writes the result to an empty file. Fails with EINVAL if the input cannot be read, and with EFBIG
 * if it takes too much memory or time. */
bool convert_upload(const struct converter *converter, int input_fd, int output_fd,
                    struct error *err) MUST_CHECK;
