#include "core/base/sink.h"

#include "core/base/io.h"

#include <errno.h>
#include <zlib.h>

/* Higher levels take twice the time for a tenth fewer bytes. */
enum { GZIP_LEVEL = 3, GZIP_WRAPPER = 16, GZIP_MEMORY_LEVEL = 8 };

void sink_compress(struct sink *sink)
{
    sink->gzip = calloc(1, sizeof *sink->gzip);
    if (!sink->gzip || deflateInit2(sink->gzip, GZIP_LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                                    GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        sink->failure = ENOMEM;
}

static void deliver(struct sink *sink, const void *bytes, size_t size)
{
    if (sink->failure)
        return;
    if (sink->may_deliver && !sink->may_deliver(sink->context, size)) {
        sink->failure = EDQUOT;
    } else if (sink->memory) {
        buffer_add(sink->memory, bytes, size);
        sink->failure = sink->memory->failed ? ENOMEM : 0;
    } else if (!write_all(sink->fd, bytes, size)) {
        sink->failure = errno;
    }
}

static void drain(struct sink *sink, int flush)
{
    size_t size = sink->used;
    sink->used = 0;
    if (!sink->gzip || sink->failure) {
        deliver(sink, sink->pending, size);
        return;
    }
    sink->gzip->next_in = (Bytef *)sink->pending;
    sink->gzip->avail_in = (uInt)size;
    do {
        Bytef packed[16384];
        sink->gzip->next_out = packed;
        sink->gzip->avail_out = sizeof packed;
        deflate(sink->gzip, flush);
        deliver(sink, packed, sizeof packed - sink->gzip->avail_out);
    } while (sink->gzip->avail_out == 0);
}

void sink_write(struct sink *sink, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (sink->used == sizeof sink->pending)
            drain(sink, Z_NO_FLUSH);
        size_t part = MIN(size - done, sizeof sink->pending - sink->used);
        memcpy(sink->pending + sink->used, (const char *)bytes + done, part);
        sink->used += part;
        done += part;
    }
}

bool sink_finish(struct sink *sink, struct error *err)
{
    drain(sink, Z_FINISH);
    return !sink->failure || error_set(err, sink->failure, "%s", strerror(sink->failure));
}

void sink_free(struct sink *sink)
{
    if (sink->gzip)
        deflateEnd(sink->gzip);
    free(sink->gzip);
    sink->gzip = NULL;
}
