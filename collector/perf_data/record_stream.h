/* Splits the body of a perf.data file into records, and decompresses those from `perf record
 * -z`. */
#pragma once

#include "collector/perf_data/file_header.h"

struct ZSTD_DCtx_s;

struct raw_record {
    uint32_t type;
    uint16_t misc;
    uint8_t *bytes; /* with the header, 8-byte aligned; the caller may modify them */
    size_t size;
    struct cursor
        payload; /* the tracing data that follows such a record, which then has no bytes */
};

/* Set the first two in a zeroed one. */
struct record_stream {
    struct source *source;
    struct perf_layout layout;
    uint64_t offset;     /* in the file, of the current record or the compressed one around it */
    const char *problem; /* after STREAM_DAMAGED, as a clause */

    size_t used; /* of the source's data */
    struct buffer aligned;

    struct ZSTD_DCtx_s *zstd;
    struct cursor compressed; /* in the source's data */
    bool may_decompress_more;
    struct buffer decompressed;
    size_t decompressed_used;
    uint64_t decompressed_total;
};

enum stream_result { STREAM_RECORD, STREAM_END, STREAM_TRUNCATED, STREAM_DAMAGED, STREAM_FAILED };

/* The record is valid until the next call. Only STREAM_FAILED sets the error. */
enum stream_result record_stream_next(struct record_stream *stream, struct raw_record *record,
                                      struct error *err);
void record_stream_free(struct record_stream *stream);
