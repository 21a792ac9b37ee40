/* A tracepoint's fields as text, in the words of its own `format` file, through libtraceevent. */
#pragma once

#include "core/base/macros.h"

struct trace_format {
    const void *text;
    size_t size;
    bool big_endian; /* this and the next are of the machine that took the samples */
    unsigned long_size;
};

struct trace_fields;

struct trace_fields *trace_fields_new(void);         /* NULL when memory runs out */
void trace_fields_free(struct trace_fields *fields); /* accepts NULL */

/* Says what the samples of an event hold. A format that cannot be used is ignored. */
void trace_fields_describe(struct trace_fields *fields, uint32_t event, struct trace_format format);
/* One line, valid until the next call; "" for an event that was not described. */
const char *trace_fields_text(struct trace_fields *fields, uint32_t event, const uint8_t *raw,
                              size_t size);
