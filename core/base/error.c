#include "core/base/error.h"

#include "core/base/oom.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool error_set(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    err->code = code;
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    err->code = errno;
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    return error_append(err, ": %s", strerror(err->code));
}

bool error_prefix(struct error *err, const char *format, ...)
{
    struct error inner = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    return error_append(err, ": %s", inner.text);
}

bool error_append(struct error *err, const char *format, ...)
{
    size_t used = strlen(err->text);
    va_list args;
    va_start(args, format);
    vsnprintf(err->text + used, sizeof err->text - used, format, args);
    va_end(args);
    return false;
}

bool error_no_memory(struct error *err)
{
    oom_note(); /* in case the caller drops the error */
    return error_set(err, ENOMEM, "out of memory");
}
