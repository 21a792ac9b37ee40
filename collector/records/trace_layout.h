/* Finds a tracepoint's fields in its samples, for code that uses their values. It does not use
 * libtraceevent, so it is safe on an untrusted `format` file. */
#pragma once

#include "collector/records/trace_fields.h"
#include "core/base/cursor.h"

struct trace_field {
    uint32_t offset, size; /* the size is 0 if the format has no such field */
    bool is_indirect;      /* the field contains the offset and size of the value */
    bool big_endian;
};

bool trace_format_is_named(struct trace_format format, const char *name);
struct trace_field trace_format_field(struct trace_format format, const char *name);
/* Returns the bits that the print format maps to any of `letters`, as in { 0x02, "D" }. */
uint64_t trace_format_flags(struct trace_format format, const char *letters);

/* These mark `raw` as overrun if the field is not within it. */
uint64_t trace_field_number(struct trace_field field, struct cursor *raw);
/* Truncates the text to fit, and terminates it with a zero. */
void trace_field_text(struct trace_field field, struct cursor *raw, char *text, size_t capacity);
