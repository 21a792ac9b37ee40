#include "core/base/markup.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void write_escaped(struct sink *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        if (text[at] == '<' || text[at] == '>' || text[at] == '&')
            sink_text(out, text[at] == '<' ? "&lt;" : text[at] == '>' ? "&gt;" : "&amp;");
        else
            sink_char(out, text[at]);
    }
}

void write_markup(struct sink *out, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    sink_text(out, text);
}

double text_width(const char *text, size_t size, double font_size)
{
    double ems = 0;
    for (size_t at = 0; at < size; at++) {
        uint8_t byte = (uint8_t)text[at];
        if (byte >= 0x80)
            ems += byte >= 0xc0;
        else
            ems += strchr("fijlrtI.,:;'()[]- ", byte) ? 0.36
                   : strchr("mwMW%@<>+", byte)        ? 0.92
                   : byte >= 'A' && byte <= 'Z'       ? 0.7
                                                      : 0.61;
    }
    return ems * font_size;
}
