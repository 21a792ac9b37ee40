#include "collector/perf_data/record_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { HEAD_SIZE = sizeof(struct perf_event_header), UNPACK_PIECE = 256 << 10 };
/* Copies of an idle stack shrink a thousandfold. */
enum { LARGEST_RATIO = 4096, ALWAYS_UNPACKED = 64 << 20 };

static uint64_t position(const struct record_stream *stream)
{
    return source_offset(stream->source) + stream->used;
}

/* Makes the next `size` bytes of the file present. STREAM_RECORD means that they are. */
static enum stream_result fetch(struct record_stream *stream, size_t size, struct error *err)
{
    struct buffer *data = &stream->source->data;
    if (data->size - stream->used >= size)
        return STREAM_RECORD;
    buffer_consume(data, stream->used);
    stream->used = 0;
    if (!source_read_at_least(stream->source, size, err))
        return STREAM_FAILED;
    return data->size >= size ? STREAM_RECORD : STREAM_CUT;
}

static enum stream_result skip_to(struct record_stream *stream, uint64_t offset, struct error *err)
{
    enum stream_result result = STREAM_RECORD;
    while (position(stream) < offset && (result = fetch(stream, 1, err)) == STREAM_RECORD)
        stream->used += MIN(offset - position(stream), stream->source->data.size - stream->used);
    return result;
}

static enum stream_result damaged(struct record_stream *stream, const char *fault)
{
    stream->fault = fault;
    return STREAM_DAMAGED;
}

static struct raw_record read_head(const struct record_stream *stream, uint8_t *bytes)
{
    struct wire in = wire_over(bytes, HEAD_SIZE, stream->layout.big_endian);
    struct raw_record record = { .type = wire_u32(&in), .bytes = bytes };
    record.misc = wire_u16(&in);
    record.size = wire_u16(&in);
    return record;
}

static struct wire body_of(const struct record_stream *stream, const struct raw_record *record)
{
    return wire_over(record->bytes + HEAD_SIZE, record->size - HEAD_SIZE,
                     stream->layout.big_endian);
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static uint64_t payload_size(const struct record_stream *stream, const struct raw_record *record)
{
    struct wire body = body_of(stream, record);
    return record->type == PERF_OWN_TRACING_DATA ? wire_u32(&body)
           : record->type == PERF_OWN_AUXTRACE   ? wire_u64(&body)
                                                 : 0;
}

static enum stream_result take_payload(struct record_stream *stream, struct raw_record *record,
                                       uint64_t size, struct error *err)
{
    if (size > stream->layout.records_end - stream->offset - record->size ||
        (record->type == PERF_OWN_TRACING_DATA && size > LARGEST_PERF_SECTION))
        return damaged(stream, "the data after a record has an impossible size");
    *record = (struct raw_record){ record->type };
    if (record->type == PERF_OWN_AUXTRACE)
        return skip_to(stream, position(stream) + size, err);
    enum stream_result result = fetch(stream, size, err);
    if (result == STREAM_RECORD) {
        record->payload = cursor_over(stream->source->data.data + stream->used, size);
        stream->used += size;
    }
    return result;
}

static enum stream_result at_end(struct record_stream *stream)
{
    bool finished = stream->layout.piped || stream->offset == stream->layout.records_end;
    bool rest = stream->unpacked_used < stream->unpacked.size ||
                (stream->layout.piped && stream->source->cut);
    return finished && !rest ? STREAM_END : STREAM_CUT;
}

static enum stream_result next_stored(struct record_stream *stream, struct raw_record *record,
                                      struct error *err)
{
    struct buffer *data = &stream->source->data;
    enum stream_result result = skip_to(stream, stream->layout.records_start, err);
    stream->offset = position(stream);
    if (result != STREAM_RECORD)
        return result;
    if (stream->offset == stream->layout.records_end)
        return at_end(stream);
    if ((result = fetch(stream, HEAD_SIZE, err)) != STREAM_RECORD)
        return result == STREAM_CUT && data->size == 0 ? at_end(stream) : result;
    *record = read_head(stream, data->data + stream->used);
    if (record->size < HEAD_SIZE || record->size > stream->layout.records_end - stream->offset)
        return damaged(stream, "a record has an impossible size");
    if ((result = fetch(stream, record->size, err)) != STREAM_RECORD)
        return result;
    record->bytes = data->data + stream->used;
    stream->used += record->size;
    uint64_t payload = payload_size(stream, record);
    return payload ? take_payload(stream, record, payload, err) : STREAM_RECORD;
}

/* All packed records are pieces of one zstd stream, and may end in the middle of a record. */
static enum stream_result unpack_more(struct record_stream *stream, struct error *err)
{
    buffer_consume(&stream->unpacked, stream->unpacked_used);
    stream->unpacked_used = 0;
    ZSTD_inBuffer in = { stream->packed.data, stream->packed.size, stream->packed.pos };
    ZSTD_outBuffer out = { buffer_room(&stream->unpacked, UNPACK_PIECE), UNPACK_PIECE, 0 };
    if (!out.dst || (!stream->zstd && !(stream->zstd = ZSTD_createDCtx()))) {
        error_no_memory(err);
        return STREAM_FAILED;
    }
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
        error_no_memory(err);
        return STREAM_FAILED;
    }
    if (ZSTD_isError(result))
        return damaged(stream, "its zstd data cannot be unpacked");
    stream->packed.pos = in.pos;
    stream->unpacked.size += out.pos;
    stream->may_unpack_more = in.pos < in.size || out.pos == out.size;
    stream->unpacked_total += out.pos;
    if (stream->unpacked_total <= ALWAYS_UNPACKED + position(stream) * LARGEST_RATIO)
        return STREAM_RECORD;
    error_set(err, EFBIG,
              "byte %" PRIu64 ": it unpacks to more than %d times its size; if you trust it, "
              "open the output of `perf script` instead",
              stream->offset, LARGEST_RATIO);
    return STREAM_FAILED;
}

/* STREAM_END means that the next record is to be taken from the file. */
static enum stream_result next_unpacked(struct record_stream *stream, struct raw_record *record,
                                        struct error *err)
{
    for (;;) {
        size_t left = stream->unpacked.size - stream->unpacked_used;
        if (left >= HEAD_SIZE) {
            *record = read_head(stream, stream->unpacked.data + stream->unpacked_used);
            if (record->size < HEAD_SIZE)
                return damaged(stream, "a packed record has an impossible size");
            if (record->size <= left) {
                stream->unpacked_used += record->size;
                return STREAM_RECORD;
            }
        }
        if (!stream->may_unpack_more)
            return STREAM_END;
        enum stream_result result = unpack_more(stream, err);
        if (result != STREAM_RECORD)
            return result;
    }
}

static enum stream_result next_of_either(struct record_stream *stream, struct raw_record *record,
                                         struct error *err)
{
    enum stream_result result;
    while ((result = next_unpacked(stream, record, err)) == STREAM_END) {
        result = next_stored(stream, record, err);
        if (result != STREAM_RECORD ||
            (record->type != PERF_OWN_COMPRESSED && record->type != PERF_OWN_COMPRESSED2))
            break;
        struct wire body = body_of(stream, record);
        stream->packed = cursor_slice(
            &body.in, record->type == PERF_OWN_COMPRESSED2 ? wire_u64(&body) : body.in.size);
        if (stream->packed.overrun)
            return damaged(stream, "a record's zstd data is longer than the record");
        stream->may_unpack_more = stream->packed.size > 0;
    }
    return result;
}

enum stream_result record_stream_next(struct record_stream *stream, struct raw_record *record,
                                      struct error *err)
{
    enum stream_result result = next_of_either(stream, record, err);
    if (result != STREAM_RECORD || (uintptr_t)record->bytes % sizeof(uint64_t) == 0)
        return result;
    stream->aligned.size = 0;
    buffer_add(&stream->aligned, record->bytes, record->size);
    record->bytes = stream->aligned.data;
    return !stream->aligned.failed || error_no_memory(err) ? STREAM_RECORD : STREAM_FAILED;
}

void record_stream_free(struct record_stream *stream)
{
    ZSTD_freeDCtx(stream->zstd);
    buffer_free(&stream->aligned);
    buffer_free(&stream->unpacked);
}
