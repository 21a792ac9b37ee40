/* Turns an uploaded file into a .hearth file in another process, so that no parser's fault or
 * appetite reaches the server. Any thread may call these. */
#pragma once

#include "core/base/error.h"

#include <stdatomic.h>

/* Set `command`, and zero the rest. */
struct converter {
    /* Reads standard input, writes standard output, and ends a failure with a line on standard
     * error. It limits itself. The first word is a path, and NULL follows the last. */
    const char *const *command;
    atomic_int running;
    atomic_bool stopping; /* ends those under way */
};

/* Gives a nameless file with the result, or -1. Fails with EINVAL if the input is at fault. It
 * first waits until few enough others are running. */
int convert_upload(struct converter *converter, int input_fd, struct error *err);
