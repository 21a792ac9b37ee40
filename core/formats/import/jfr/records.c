#include "core/formats/import/jfr/records.h"

#include "core/formats/import/jfr/metadata.h"
#include "core/formats/import/jfr/values.h"

bool jfr_next_record(struct jfr_chunk *chunk, struct jfr_record *record)
{
    size_t start = record->body.data ? record->body.size : JFR_HEADER_SIZE;
    if (start >= chunk->size || chunk->failed)
        return false;
    struct cursor in = { .data = chunk->data, .size = chunk->size, .pos = start };
    uint64_t size = jfr_varint(&in);
    record->type_id = jfr_varint(&in);
    if (in.overrun || size < in.pos - start || size > chunk->size - start) {
        if (!chunk->is_truncated)
            jfr_fail(chunk, start, "a record has an impossible size");
        return false;
    }
    in.size = start + size;
    record->body = in;
    return true;
}

static void read_pool(struct jfr_chunk *chunk, struct cursor *in)
{
    struct jfr_constant constant = { .value.type = jfr_type_with_id(chunk, jfr_varint(in)) };
    struct map *by_key = &chunk->types.items[constant.value.type].constant_by_key;
    for (uint64_t left = jfr_varint(in); left; left--) {
        uint64_t key = jfr_varint(in);
        constant.value.offset = (uint32_t)in->pos;
        if (!jfr_skip(chunk, in, constant.value))
            return;
        if (map_get(by_key, key) == MAP_ABSENT &&
            (!map_put(by_key, key, (uint32_t)chunk->constants.count) ||
             !vec_push(&chunk->constants, constant)))
            jfr_fail_no_memory(chunk);
    }
}

static void read_checkpoint(struct jfr_chunk *chunk, struct cursor in)
{
    enum { LEADING_NUMBERS = 3 }; /* its time, duration and distance from the one before */
    for (int i = 0; i < LEADING_NUMBERS; i++)
        jfr_varint(&in);
    cursor_u8(&in); /* its kind */
    for (uint64_t left = jfr_varint(&in); left && !in.overrun && !chunk->failed; left--)
        read_pool(chunk, &in);
    if (in.overrun)
        jfr_fail(chunk, in.pos, "a checkpoint runs past the end of its record");
}

/* The header points to the last metadata and checkpoint, but a truncated chunk may have only
 * earlier ones, so the records are searched. */
void jfr_chunk_open(struct jfr_chunk *chunk)
{
    struct cursor metadata = { 0 };
    for (struct jfr_record record = { 0 }; jfr_next_record(chunk, &record);)
        if (record.type_id == JFR_METADATA)
            metadata = record.body;
    if (!metadata.data) {
        if (!chunk->is_truncated)
            jfr_fail(chunk, 0, "a chunk has no metadata");
        return;
    }
    jfr_read_metadata(chunk, metadata);
    for (struct jfr_record record = { 0 }; jfr_next_record(chunk, &record);)
        if (record.type_id == JFR_CHECKPOINT)
            read_checkpoint(chunk, record.body);
}
