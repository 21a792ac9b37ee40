#include "cli/base/command.h"

#include "cli/base/url_text.h"
#include "core/base/text.h"

#include <stdarg.h>

void say(const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    hide_url_secrets(line);
    print_line(stderr, "hearth: %s", line);
}
