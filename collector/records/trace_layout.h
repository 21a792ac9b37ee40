/* Where a tracepoint's fields lie in its samples, for code that acts on their values. It reads only
 * the lines of the `format` file that give places, so an untrusted one needs no trial. */
#pragma once

#include "collector/records/trace_fields.h"
#include "core/base/cursor.h"

struct trace_field {
    uint32_t offset, size; /* the size is 0 if the format has no such field */
    bool is_indirect;      /* it holds the place and size of the value */
    bool big_endian;
};

bool trace_format_is_named(struct trace_format format, const char *name);
struct trace_field trace_format_field(struct trace_format format, const char *name);
/* The bits to which the print format gives a letter, as in { 0x02, "D" }: any of `letters`. */
uint64_t trace_format_flags(struct trace_format format, const char *letters);

/* These mark `raw` as overrun if the field is not within it. */
uint64_t trace_field_number(struct trace_field field, struct cursor *raw);
/* Cuts the text to fit, and ends it with a zero. */
void trace_field_text(struct trace_field field, struct cursor *raw, char *text, size_t room);
