/* The copy of tracefs that perf keeps for a file's tracepoints: the name of each, and the text that
 * describes its fields. */
#pragma once

#include "collector/records/trace_fields.h"
#include "core/base/buffer.h"
#include "core/base/cursor.h"
#include "core/base/map.h"
#include "core/base/vec.h"

struct tracepoint {
    const char *system;
    struct cursor name;
    struct cursor format; /* the whole of its `format` file */
};

/* Zero-initialised means empty. */
struct tracing_data {
    struct buffer bytes;
    bool big_endian;
    uint8_t long_size;
    VEC(struct tracepoint) all;
    struct map index_by_id;
};

/* Lists the tracepoints in `bytes`, as far as they can be read. Returns false if memory runs
 * out. */
bool tracing_data_index(struct tracing_data *data) MUST_CHECK;
/* `id` is an attr's config. These return NULL or false if there is no such tracepoint. */
const struct tracepoint *tracing_data_find(const struct tracing_data *data, uint64_t id);
bool tracing_data_format(const struct tracing_data *data, uint64_t id, struct trace_format *format);
void tracing_data_free(struct tracing_data *data);
