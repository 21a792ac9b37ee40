#include "core/formats/source.h"

#include "core/base/io.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

enum { PIECE = 1 << 18, ENOUGH_TO_RECOGNISE = 4096, GZIP_WRAPPER = 16 };
static const uint8_t GZIP_MAGIC[] = { 0x1f, 0x8b };

static bool read_piece(struct source *source, struct buffer *into, struct error *err)
{
    ssize_t got = read_some(source->fd, into, PIECE);
    source->ended = got == 0;
    return got >= 0 || error_errno(err, "cannot be read");
}

static bool inflate_piece(struct source *source, struct error *err)
{
    z_stream *gzip = source->gzip;
    if (source->between_members && source->packed.size) {
        /* As gzip does, ignore padding after the last member. */
        source->ended = source->packed.data[0] != GZIP_MAGIC[0];
        source->between_members = false;
        if (source->ended)
            return true;
        inflateReset(gzip);
    }
    gzip->next_in = source->packed.data;
    gzip->avail_in = (uInt)source->packed.size;
    gzip->next_out = buffer_room(&source->data, PIECE);
    gzip->avail_out = PIECE;
    int status = gzip->next_out ? inflate(gzip, Z_NO_FLUSH) : Z_MEM_ERROR;
    if (status == Z_MEM_ERROR)
        return error_no_memory(err);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return error_set(err, EBADMSG, "its gzip data is damaged (%s); copy the file again",
                         gzip->msg ? gzip->msg : "unreadable");
    size_t produced = PIECE - gzip->avail_out;
    source->between_members = status == Z_STREAM_END;
    source->data.size += produced;
    source->inflated += produced;
    buffer_consume(&source->packed, source->packed.size - gzip->avail_in);
    if (source->inflated > source->inflation_limit)
        return error_set(err, EFBIG,
                         "it unpacks to more than %" PRIu64 " MiB; if you trust it, unpack it with "
                         "gunzip first",
                         source->inflation_limit >> 20);
    return produced || source->packed.size || read_piece(source, &source->packed, err);
}

bool source_read_more(struct source *source, struct error *err)
{
    for (size_t before = source->data.size; !source->ended && source->data.size == before;)
        if (!(source->gzip ? inflate_piece(source, err) : read_piece(source, &source->data, err)))
            return false;
    return true;
}

static bool read_at_least(struct source *source, size_t size, struct error *err)
{
    while (!source->ended && source->data.size < size)
        if (!source_read_more(source, err))
            return false;
    return true;
}

bool source_begin(struct source *source, struct error *err)
{
    if (!read_at_least(source, sizeof GZIP_MAGIC, err))
        return false;
    if (!source->ended && source->data.data[0] == GZIP_MAGIC[0] &&
        source->data.data[1] == GZIP_MAGIC[1]) {
        source->packed = source->data;
        source->data = (struct buffer){ 0 };
        source->gzip = calloc(1, sizeof *source->gzip);
        if (!source->gzip || inflateInit2(source->gzip, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
            return error_no_memory(err);
    }
    return read_at_least(source, ENOUGH_TO_RECOGNISE, err);
}

void source_free(struct source *source)
{
    if (source->gzip)
        inflateEnd(source->gzip);
    free(source->gzip);
    buffer_free(&source->data);
    buffer_free(&source->packed);
}
