/* One error type, owned by the caller so that reporting never allocates. Each layer adds what it
 * knows; only a command or an HTTP handler shows it. The text names the cause and then the fix.
 * Every function returns false, so that a failing path is a single return statement. */
#pragma once

#include "core/base/macros.h"

struct error {
    int code; /* an errno value */
    char text[768];
};

bool error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);
/* Takes the code from errno and ends the text with ": " and its description. */
bool error_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Puts the formatted text and ": " before the current text. */
bool error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Adds the formatted text, as it is, after the current text. */
bool error_append(struct error *err, const char *format, ...) PRINTF_LIKE(2);
bool error_no_memory(struct error *err);
