/* Text in an SVG. */
#pragma once

#include "core/base/sink.h"

void write_escaped(struct sink *out, const char *text, size_t size);
void write_markup(struct sink *out, const char *format, ...) PRINTF_LIKE(2);
/* In pixels, for a wide font, since the reader's is unknown. */
double text_width(const char *text, size_t size, double font_size);
