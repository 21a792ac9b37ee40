/* Prints a tracepoint's fields with libtraceevent, as its `format` file specifies. */
#pragma once

#include "core/base/macros.h"

struct trace_format {
    const void *text;
    size_t size;
    bool big_endian; /* this and the next describe the machine that took the samples */
    unsigned long_size;
    bool is_trusted; /* it and the samples come from the running kernel, and not from a file */
};

struct trace_fields;

/* Returns the name of the kernel function at an address, or NULL. It also moves the address to the
 * function's start. */
typedef const char *function_resolver(void *context, uint64_t *address);

/* Returns NULL if memory runs out. */
struct trace_fields *trace_fields_new(function_resolver *resolver, void *context);
void trace_fields_free(struct trace_fields *fields); /* accepts NULL */

/* Sets the format of an event's samples. A format that cannot be used is ignored. */
void trace_fields_describe(struct trace_fields *fields, uint32_t event, struct trace_format format);
/* Returns one line, valid until the next call, or "" for an event that was not described. The
 * credentials in task names are masked. */
const char *trace_fields_text(struct trace_fields *fields, uint32_t event, const uint8_t *raw,
                              size_t size);
