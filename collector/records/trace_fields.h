/* A tracepoint's fields as text, in the words of its own `format` file, through libtraceevent. */
#pragma once

#include "core/base/macros.h"

struct trace_format {
    const void *text;
    size_t size;
    bool big_endian; /* this and the next are of the machine that took the samples */
    unsigned long_size;
    bool is_trusted; /* it and the samples come from the running kernel, and not from a file */
};

struct trace_fields;

/* Names the kernel function at an address, and moves the address to its start; or gives NULL. */
typedef const char *function_namer(void *context, uint64_t *address);

/* NULL when memory runs out. */
struct trace_fields *trace_fields_new(function_namer *namer, void *context);
void trace_fields_free(struct trace_fields *fields); /* accepts NULL */

/* Says what the samples of an event hold. A format that cannot be used is ignored. */
void trace_fields_describe(struct trace_fields *fields, uint32_t event, struct trace_format format);
/* One line, valid until the next call; "" for an event that was not described. */
const char *trace_fields_text(struct trace_fields *fields, uint32_t event, const uint8_t *raw,
                              size_t size);
