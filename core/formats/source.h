/* The bytes of an input, piece by piece, from a file or a pipe. Gzip is undone on the way. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#define SOURCE_USUAL_LIMIT (UINT64_C(4) << 30)

struct z_stream_s;

/* Set the first two fields, and zero the rest. */
struct source {
    int fd;
    uint64_t inflation_limit; /* the most bytes that gzip may give */

    struct buffer data; /* read and not yet used: a reader removes what it has used */
    bool ended;
    struct buffer packed;
    struct z_stream_s *gzip;
    uint64_t inflated;
    bool between_members;
};

/* Reads enough into `data` to tell the format. Call it first. */
bool source_begin(struct source *source, struct error *err) MUST_CHECK;
/* Adds to `data`, or sets `ended`. Gzip that is cut short just ends, as a cut file does. */
bool source_read_more(struct source *source, struct error *err) MUST_CHECK;
void source_free(struct source *source); /* leaves the descriptor open */
