/* Where output goes: a descriptor or memory, plain or as one gzip member. A descriptor is written
 * piece by piece, so memory use is constant. The first failure is kept, and sink_finish reports
 * it. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <string.h>

struct z_stream_s;

struct sink {
    int fd;
    struct buffer *memory; /* used instead of the descriptor, unless NULL */
    struct z_stream_s *gzip;
    /* Unless NULL, it is asked before each piece goes out. A refusal is the failure EDQUOT. */
    bool (*may_deliver)(void *context, size_t size);
    void *context;
    int failure; /* an errno value, or 0 */
    size_t used;
    char pending[32768];
};

static inline struct sink sink_to_fd(int fd)
{
    return (struct sink){ .fd = fd };
}

static inline struct sink sink_to_memory(struct buffer *memory)
{
    return (struct sink){ .fd = -1, .memory = memory };
}

/* Compresses all that follows. Call it before the first write. */
void sink_compress(struct sink *sink);
void sink_write(struct sink *sink, const void *bytes, size_t size);
/* Writes what is pending. The error's text is only the strerror of the cause. */
bool sink_finish(struct sink *sink, struct error *err) MUST_CHECK;
void sink_free(struct sink *sink); /* leaves the descriptor or the memory alone */

static inline void sink_text(struct sink *sink, const char *text)
{
    sink_write(sink, text, strlen(text));
}

static inline void sink_char(struct sink *sink, char c)
{
    if (sink->used < sizeof sink->pending)
        sink->pending[sink->used++] = c;
    else
        sink_write(sink, &c, 1);
}
