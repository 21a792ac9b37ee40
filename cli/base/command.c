#include "cli/base/command.h"

#include "cli/base/url_text.h"
#include "core/base/text.h"

#include <stdarg.h>

bool is_quiet;

static void say_list(const char *format, va_list args)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, args);
    hide_url_secrets(line);
    print_line(stderr, "hearth: %s", line);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

void note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!is_quiet)
        say_list(format, args);
    va_end(args);
}
