/* What the writer and the reader of .hearth files agree on besides the schema.
 * docs/internals/file-format.md describes the format. */
#pragma once

#include "core/profile/tables.h"

#include <zlib.h>

#define FILE_MAGIC "\x89HEARTH\n"
enum {
    FILE_VERSION = 1,
    FILE_MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = 12,
    CHUNK_KIND_SIZE = 4,
    CHUNK_HEADER_SIZE = 12,
    CHUNK_MAX_BYTES = 256 << 20, /* stored or unpacked */
    CHUNK_MAX_ROWS = 1 << 18,
    FILE_MAX_EVENTS = 1 << 14,
};

/* The kinds of chunk that are not tables of the schema. */
#define CHUNK_STRINGS "STRS"
#define CHUNK_RENAMES "NAME"
#define CHUNK_SAMPLES "SMPL"
#define CHUNK_PADDING "PADS" /* keeps a very regular file within the limit of expansion.h */
#define CHUNK_END "DONE"

/* A later frame for a location that was already written. */
struct location_rename {
    location_id location;
    frame_id frame;
};

static const struct table rename_table = {
    .chunk_kind = CHUNK_RENAMES,
    .row_size = sizeof(struct location_rename),
    .column_count = 2,
    .columns = { { .offset = offsetof(struct location_rename, location),
                   .width = 4,
                   COLUMN_TYPE(ROW(LOCATIONS)) },
                 { .offset = offsetof(struct location_rename, frame),
                   .width = 4,
                   COLUMN_TYPE(ROW(FRAMES)) } },
};

/* Returns the CRC-32 of a chunk's kind, length and stored bytes. */
static inline uint32_t chunk_checksum(const uint8_t *chunk, size_t stored_size)
{
    uLong crc = crc32(0, chunk, CHUNK_HEADER_SIZE - sizeof(uint32_t));
    return (uint32_t)crc32(crc, chunk + CHUNK_HEADER_SIZE, (uInt)stored_size);
}
