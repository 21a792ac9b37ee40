/* Converts an uploaded file to a .hearth file in a child process, so that a parser's crash or
 * memory use cannot harm the server. Any thread may call these. */
#pragma once

#include "core/base/error.h"

#include <stdatomic.h>

/* The command's exit statuses. Any other failure is not the file's fault. */
enum { CONVERSION_BAD_INPUT = 4, CONVERSION_TOO_LARGE = 5, CONVERSION_DISK_FULL = 6 };

struct converter {
    /* Reads standard input, writes standard output, and ends a failure with a line on standard
     * error. It limits its own memory. The first word is a path, and NULL follows the last. */
    const char *const *command;
    int64_t timeout_ns;
    atomic_bool stopping; /* kills the conversions in progress */
};

/* Writes the result to an empty file. Fails with EINVAL if the input cannot be read, and with EFBIG
 * if it takes too much memory or time. */
bool convert_upload(const struct converter *converter, int input_fd, int output_fd,
                    struct error *err) MUST_CHECK;
