/* Converts an uploaded file to a .hearth file in a child process, so that a parser's crash or
 * memory use cannot harm the server. Any thread may call these. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/vec.h"

#include <pthread.h>
#include <stdatomic.h>

/* The command's exit statuses. Any other failure is not the file's fault. */
enum { CONVERSION_BAD_INPUT = 4, CONVERSION_TOO_LARGE = 5, CONVERSION_DISK_FULL = 6 };

/* With --resident, the command's standard error is a socket. Each byte there asks it to convert its
 * standard input again, and it sends this byte when it has. It still exits after a failure. */
enum { CONVERSION_DONE = 0 };

struct converter {
    /* Reads standard input, writes standard output, and ends a failure with a line on standard
     * error. It limits its own memory. The first word is a path, and NULL follows the last. */
    const char *const *command;
    int64_t timeout_ns;
    atomic_bool stopping; /* kills the conversions in progress */

    pthread_mutex_t lock;
    VEC(struct resident) idle;
};

/* Ends the children that wait for files. Call it once no conversion is in progress. */
void converter_free(struct converter *converter);

/* Writes the result to an empty file. Fails with EINVAL if the input cannot be read, and with EFBIG
 * if it takes too much memory or time. */
bool convert_upload(const struct converter *converter, int input_fd, int output_fd,
                    struct error *err) MUST_CHECK;
/* The same into an empty buffer, for a stream of small files. Starting a process would take longer
 * than reading one, so a child goes on to the next unless it failed. */
bool convert_to_memory(struct converter *converter, int input_fd, struct buffer *output,
                       struct error *err) MUST_CHECK;
