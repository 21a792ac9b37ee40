#include "core/base/csv.h"

#include "core/base/text.h"

void csv_write_text(struct sink *out, const char *text)
{
    char first = text[strspn(text, " ")];
    sink_text(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    while (*text) {
        size_t length = printable_length(text);
        if (*text == '"')
            sink_char(out, '"');
        sink_write(out, length ? text : "?", length ? length : 1);
        text += length ? length : 1;
    }
    sink_char(out, '"');
}
