/* The bytes of an input, piece by piece, from a file, a pipe or memory. Gzip is decompressed on the
 * way, and text with a byte order mark becomes UTF-8 without one. Offsets count the resulting
 * bytes. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <iconv.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define SOURCE_DEFAULT_LIMIT (UINT64_C(4) << 30)
enum { SOURCE_FIRST_BYTES = 1 << 20 };

struct progress {
    /* Called often, or NULL. Both count bytes, and `total` is 0 if unknown. */
    void (*report)(void *context, uint64_t done, uint64_t total);
    void *context;
};

struct z_stream_s;

/* Set the first group of fields, and zero the rest. */
struct source {
    int fd;                   /* or -1, to read the `size` bytes at `memory` */
    uint64_t inflation_limit; /* the most bytes that gzip may produce */
    const uint8_t *memory;
    uint64_t size; /* of a file or memory, as stored; 0 for a pipe */
    struct progress progress;
    bool only_states; /* see struct load_options */

    struct buffer data; /* read and not yet used: a reader removes what it has used */
    uint64_t delivered; /* all that was ever added to `data` */
    bool ended;
    bool truncated; /* it ended inside gzip data or inside a character */
    bool seekable;  /* source_read_at works, and `size` is the size that a reader sees */

    uint64_t start, taken; /* where the input begins in its file, and how much of it was read */
    uint64_t inflated;
    struct buffer packed, encoded; /* what gzip and iconv have yet to take */
    iconv_t to_utf8;
    struct z_stream_s *gzip;
    bool between_members, owns_fd;
};

/* Reads SOURCE_FIRST_BYTES into `data`, for detecting the format. Call it first. */
bool source_begin(struct source *source, struct error *err) MUST_CHECK;
/* Adds to `data`, or sets `ended`. Truncated gzip data just ends, as any truncated file does. */
bool source_read_more(struct source *source, struct error *err) MUST_CHECK;
/* Reads until `data` holds `size` bytes or the input ends. */
bool source_read_at_least(struct source *source, size_t size, struct error *err) MUST_CHECK;

/* Returns the offset of the first byte in `data`. */
static inline uint64_t source_offset(const struct source *source)
{
    return source->delivered - source->data.size;
}

/* A plain file and memory are seekable already. A pipe or gzip is copied to a temporary file in
 * $TMPDIR. Call it before removing anything from `data`; reading in order goes on as before. */
bool source_make_seekable(struct source *source, struct error *err) MUST_CHECK;
/* For a seekable source: appends `size` bytes to `into`, or fewer where the input ends. It does not
 * disturb reading in order. */
bool source_read_at(const struct source *source, uint64_t offset, uint64_t size,
                    struct buffer *into, struct error *err) MUST_CHECK;
/* Reading in order reports progress by itself. This is for a reader that only seeks. */
void source_report_progress(const struct source *source, uint64_t done);

void source_free(struct source *source); /* leaves the caller's descriptor open */
