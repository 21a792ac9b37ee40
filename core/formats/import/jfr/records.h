/* After its header, a chunk is a series of records: metadata, checkpoints and events. */
#pragma once

#include "core/formats/import/jfr/chunk.h"

enum { JFR_METADATA = 0, JFR_CHECKPOINT = 1 };

struct jfr_record {
    uint64_t type_id;
    struct cursor body; /* its positions count from the chunk's start */
};

/* Start from a record of zeros. Returns false at the end, and on a failure. */
bool jfr_next_record(struct jfr_chunk *chunk, struct jfr_record *record) MUST_CHECK;

/* Reads the metadata and finds the constants. */
void jfr_chunk_open(struct jfr_chunk *chunk);
