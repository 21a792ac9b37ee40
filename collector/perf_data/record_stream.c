#include "collector/perf_data/record_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { HEAD_SIZE = sizeof(struct perf_event_header), DECOMPRESS_CHUNK = 256 << 10 };
/* Copies of an idle stack shrink a thousandfold. */
enum { MAX_RATIO = 4096, ALWAYS_ALLOWED_BYTES = 64 << 20 };

static uint64_t position(const struct record_stream *stream)
{
    return source_offset(stream->source) + stream->used;
}

/* Reads ahead until the next `size` bytes are in memory, and then returns STREAM_RECORD. */
static enum stream_result fetch(struct record_stream *stream, size_t size, struct error *err)
{
    struct buffer *data = &stream->source->data;
    if (data->size - stream->used >= size)
        return STREAM_RECORD;
    buffer_consume(data, stream->used);
    stream->used = 0;
    if (!source_read_at_least(stream->source, size, err))
        return STREAM_FAILED;
    return data->size >= size ? STREAM_RECORD : STREAM_TRUNCATED;
}

static enum stream_result skip_to(struct record_stream *stream, uint64_t offset, struct error *err)
{
    while (position(stream) < offset) {
        enum stream_result result = fetch(stream, 1, err);
        if (result != STREAM_RECORD)
            return result;
        stream->used += MIN(offset - position(stream), stream->source->data.size - stream->used);
    }
    return STREAM_RECORD;
}

static enum stream_result damaged(struct record_stream *stream, const char *problem)
{
    stream->problem = problem;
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
        (record->type == PERF_OWN_TRACING_DATA && size > MAX_PERF_SECTION_SIZE))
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
    bool rest = stream->decompressed_used < stream->decompressed.size ||
                (stream->layout.piped && stream->source->truncated);
    return finished && !rest ? STREAM_END : STREAM_TRUNCATED;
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
    result = fetch(stream, HEAD_SIZE, err);
    if (result != STREAM_RECORD)
        return result == STREAM_TRUNCATED && data->size == 0 ? at_end(stream) : result;
    *record = read_head(stream, data->data + stream->used);
    if (record->size < HEAD_SIZE || record->size > stream->layout.records_end - stream->offset)
        return damaged(stream, "a record has an impossible size");
    result = fetch(stream, record->size, err);
    if (result != STREAM_RECORD)
        return result;
    record->bytes = data->data + stream->used;
    stream->used += record->size;
    uint64_t payload = payload_size(stream, record);
    return payload ? take_payload(stream, record, payload, err) : STREAM_RECORD;
}

/* All compressed records are parts of one zstd stream, and may end in the middle of a record. */
static enum stream_result decompress_more(struct record_stream *stream, struct error *err)
{
    buffer_consume(&stream->decompressed, stream->decompressed_used);
    stream->decompressed_used = 0;
    ZSTD_inBuffer in = { stream->compressed.data, stream->compressed.size, stream->compressed.pos };
    ZSTD_outBuffer out = { buffer_room(&stream->decompressed, DECOMPRESS_CHUNK), DECOMPRESS_CHUNK,
                           0 };
    if (!stream->zstd)
        stream->zstd = ZSTD_createDCtx();
    if (!out.dst || !stream->zstd) {
        error_no_memory(err);
        return STREAM_FAILED;
    }
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
        error_no_memory(err);
        return STREAM_FAILED;
    }
    if (ZSTD_isError(result))
        return damaged(stream, "its zstd data cannot be decompressed");
    stream->compressed.pos = in.pos;
    stream->decompressed.size += out.pos;
    stream->may_decompress_more = in.pos < in.size || out.pos == out.size;
    stream->decompressed_total += out.pos;
    if (stream->decompressed_total <= ALWAYS_ALLOWED_BYTES + position(stream) * MAX_RATIO)
        return STREAM_RECORD;
    error_set(err, EFBIG,
              "byte %" PRIu64 ": it decompresses to more than %d times its size; if you trust it, "
              "open the output of `perf script` instead",
              stream->offset, MAX_RATIO);
    return STREAM_FAILED;
}

/* STREAM_END means that the next record is to be taken from the file. */
static enum stream_result next_decompressed(struct record_stream *stream, struct raw_record *record,
                                            struct error *err)
{
    for (;;) {
        size_t left = stream->decompressed.size - stream->decompressed_used;
        if (left >= HEAD_SIZE) {
            *record = read_head(stream, stream->decompressed.data + stream->decompressed_used);
            if (record->size < HEAD_SIZE)
                return damaged(stream, "a compressed record has an impossible size");
            if (record->size <= left) {
                stream->decompressed_used += record->size;
                return STREAM_RECORD;
            }
        }
        if (!stream->may_decompress_more)
            return STREAM_END;
        enum stream_result result = decompress_more(stream, err);
        if (result != STREAM_RECORD)
            return result;
    }
}

static enum stream_result next_of_either(struct record_stream *stream, struct raw_record *record,
                                         struct error *err)
{
    enum stream_result result;
    while ((result = next_decompressed(stream, record, err)) == STREAM_END) {
        result = next_stored(stream, record, err);
        if (result != STREAM_RECORD ||
            (record->type != PERF_OWN_COMPRESSED && record->type != PERF_OWN_COMPRESSED2))
            break;
        struct wire body = body_of(stream, record);
        stream->compressed = cursor_slice(
            &body.in, record->type == PERF_OWN_COMPRESSED2 ? wire_u64(&body) : body.in.size);
        if (stream->compressed.overrun)
            return damaged(stream, "a record's zstd data is longer than the record");
        stream->may_decompress_more = stream->compressed.size > 0;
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
    if (!stream->aligned.failed)
        return STREAM_RECORD;
    error_no_memory(err);
    return STREAM_FAILED;
}

void record_stream_free(struct record_stream *stream)
{
    ZSTD_freeDCtx(stream->zstd);
    buffer_free(&stream->aligned);
    buffer_free(&stream->decompressed);
}
