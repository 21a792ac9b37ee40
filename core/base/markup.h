/* Text in an SVG. */
#pragma once

#include "core/base/sink.h"

/* Appends at most about `most` bytes, with `?` for each that is not printable or not XML's. */
void add_printable(struct buffer *into, const char *text, size_t most);
void write_escaped(struct sink *out, const char *text, size_t size);
void write_markup(struct sink *out, const char *format, ...) PRINTF_LIKE(2);
/* In pixels, for a wide font, since the reader's is unknown. */
double text_width(const char *text, size_t size, double font_size);
