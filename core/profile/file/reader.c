#include "core/profile/file/reader.h"

#include "core/profile/event_names.h"
#include "core/profile/file/expansion.h"
#include "core/profile/file/stack_coding.h"
#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/profile/losses.h"
#include "core/profile/masking.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { MAX_DECIMALS = 18 };

enum outcome { DECODED, MALFORMED, NO_MEMORY, REFUSED /* with the error set */ };

struct file_reader {
    struct profile *profile;
    ZSTD_DCtx *decompressor;
    struct stack_coder stack_coder;
    struct masker masker;
    struct buffer pending; /* the start of a chunk whose end has not come */
    struct buffer unpacked;
    uint64_t offset; /* of the first byte not yet decoded */
    uint64_t expanded, packed_size;
};

bool is_hearth_file(const void *bytes, size_t size)
{
    return size >= FILE_MAGIC_SIZE && memcmp(bytes, FILE_MAGIC, FILE_MAGIC_SIZE) == 0;
}

struct file_reader *file_reader_new(struct profile *profile)
{
    struct file_reader *reader = calloc(1, sizeof *reader);
    if (!reader || !(reader->decompressor = ZSTD_createDCtx())) {
        free(reader);
        return NULL;
    }
    reader->profile = reader->masker.profile = profile;
    reader->packed_size = UINT64_MAX;
    profile->ending = PROFILE_UNFINISHED;
    return reader;
}

void file_reader_set_packed_size(struct file_reader *reader, uint64_t size)
{
    reader->packed_size = size;
}

void file_reader_free(struct file_reader *reader)
{
    if (!reader)
        return;
    ZSTD_freeDCtx(reader->decompressor);
    vec_free(&reader->stack_coder.recent);
    masker_free(&reader->masker);
    buffer_free(&reader->pending);
    buffer_free(&reader->unpacked);
    free(reader);
}

static enum outcome read_strings(struct file_reader *reader, size_t rows, struct cursor *in)
{
    struct cursor sizes = *in;
    for (size_t row = 0; row < rows; row++)
        cursor_varint(in);
    for (size_t row = 0; row < rows; row++) {
        uint64_t size = cursor_varint(&sizes);
        const uint8_t *bytes = cursor_bytes(in, size);
        if (!bytes)
            return MALFORMED;
        if (!interner_append(&reader->profile->strings, bytes, size))
            return NO_MEMORY;
    }
    return DECODED;
}

static enum outcome read_stacks(struct file_reader *reader, size_t rows, struct cursor *in)
{
    struct profile *profile = reader->profile;
    if (!vec_reserve(&profile->stacks, profile->stacks.count + rows) ||
        !stack_coder_prepare(&reader->stack_coder, profile))
        return NO_MEMORY;
    return stacks_decode(&reader->stack_coder, profile, rows, in) ? DECODED : MALFORMED;
}

static enum outcome read_renames(struct file_reader *reader, size_t rows, struct cursor *in)
{
    struct profile *profile = reader->profile;
    SCOPED(vec_release) VEC(struct location_rename) renames = { 0 };
    if (!vec_resize(&renames, rows))
        return NO_MEMORY;
    struct cell_block block = cells_of_rows(&rename_table, renames.items, rows);
    if (!columns_decode(&block, in, profile))
        return MALFORMED;
    vec_each(row, &renames) {
        profile->locations.items[row->location].frame = row->frame;
        if (!vec_push(&profile->renamed, row->location))
            return NO_MEMORY;
    }
    return DECODED;
}

static enum outcome read_samples(struct file_reader *reader, size_t rows, struct cursor *in)
{
    uint64_t index = cursor_varint(in);
    if (index >= reader->profile->events.count)
        return MALFORMED;
    struct event *event = &reader->profile->events.items[index];
    if (!event_reserve(event, event->samples.rows + rows))
        return NO_MEMORY;
    struct cell_block block = cells_of_samples(&event->samples, event->samples.rows, rows);
    if (!columns_decode(&block, in, reader->profile))
        return MALFORMED;
    event->samples.rows += rows;
    return DECODED;
}

static bool complete_event(const struct profile *profile, struct event *event)
{
    if (!event->kind) /* The first release stored no kind, measure or flags. */
        event_classify_by_name(profile, event);
    bool is_timed_snapshot =
        event->kind == EVENT_SNAPSHOT && (event->columns & SAMPLE_TIME) && !event_is_of_heap(event);
    return event->decimals <= MAX_DECIMALS && event->kind <= EVENT_SNAPSHOT && !is_timed_snapshot;
}

/* Derives what a file does not store. Returns false if the row is invalid. */
static bool complete_row(struct profile *profile, enum table_id table, size_t row)
{
    if (table == TABLE_FUNCTIONS)
        profile->functions.items[row].name = profile->functions.items[row].plain_name;
    if (table == TABLE_EVENTS)
        return complete_event(profile, &profile->events.items[row]);
    size_t label_count = 0;
    if (table == TABLE_LABELS)
        labels_each(label, profile, row)
            label_count++;
    return label_count <= MAX_LABELS;
}

static enum outcome read_table(struct profile *profile, enum table_id id, size_t rows,
                               struct cursor *in)
{
    const struct table *table = &profile_tables[id];
    struct any_vec *vector = table_vector(profile, id);
    if (!vec_reserve_raw(&vector->items, &vector->capacity, vector->count + rows, table->row_size))
        return NO_MEMORY;
    char *added = memset(table_row(profile, id, vector->count), 0, rows * table->row_size);
    struct cell_block block = cells_of_rows(table, added, rows);
    if (!columns_decode(&block, in, profile))
        return MALFORMED;
    for (size_t row = vector->count; row < vector->count + rows; row++)
        if (!complete_row(profile, id, row))
            return MALFORMED;
    vector->count += rows;
    return DECODED;
}

static enum outcome unpack(struct file_reader *reader, const uint8_t *stored, size_t size,
                           uint64_t input_size, struct error *err)
{
    ZSTD_inBuffer input = { stored, size, 0 };
    reader->unpacked.size = 0;
    for (;;) {
        size_t room = ZSTD_DStreamOutSize();
        ZSTD_outBuffer output = { buffer_room(&reader->unpacked, room), room, 0 };
        if (!output.dst)
            return NO_MEMORY;
        size_t wanted = ZSTD_decompressStream(reader->decompressor, &output, &input);
        if (ZSTD_isError(wanted))
            return ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation ? NO_MEMORY
                                                                             : MALFORMED;
        reader->unpacked.size += output.pos;
        if (wanted == 0)
            return DECODED;
        if (reader->unpacked.size > CHUNK_MAX_BYTES || (input.pos == size && output.pos < room))
            return MALFORMED;
        if (!check_expansion(reader->unpacked.size, input_size, err))
            return REFUSED;
    }
}

static const struct special_chunk {
    const char *kind;
    enum outcome (*read)(struct file_reader *reader, size_t rows, struct cursor *in);
} special_chunks[] = {
    { CHUNK_STRINGS, read_strings },
    { CHUNK_RENAMES, read_renames },
    { CHUNK_SAMPLES, read_samples },
};

/* `end` is the offset in the file at which the chunk ends. */
static enum outcome read_chunk(struct file_reader *reader, const uint8_t *chunk, size_t stored_size,
                               uint64_t end, struct error *err)
{
    const struct special_chunk *special = NULL;
    enum table_id table = 0;
    for (size_t i = 0; i < COUNT_OF(special_chunks); i++)
        if (memcmp(chunk, special_chunks[i].kind, CHUNK_KIND_SIZE) == 0)
            special = &special_chunks[i];
    while (table < TABLE_COUNT &&
           memcmp(chunk, profile_tables[table].chunk_kind, CHUNK_KIND_SIZE) != 0)
        table++;
    if (memcmp(chunk, CHUNK_END, CHUNK_KIND_SIZE) == 0)
        reader->profile->ending = PROFILE_WHOLE;
    if (!special && table == TABLE_COUNT)
        return DECODED;

    reader->profile->ending = PROFILE_UNFINISHED;
    uint64_t input_size = MIN(end, reader->packed_size);
    if (!check_expansion(reader->expanded, input_size, err))
        return REFUSED;
    enum outcome outcome = unpack(reader, chunk + CHUNK_HEADER_SIZE, stored_size, input_size, err);
    if (outcome != DECODED)
        return outcome;
    struct cursor in = cursor_over(reader->unpacked.data, reader->unpacked.size);
    uint64_t rows = cursor_varint(&in);
    if (rows == 0 || rows > CHUNK_MAX_ROWS)
        return MALFORMED;
    reader->expanded += reader->unpacked.size + rows * EXPANSION_ROW_BYTES;
    if (table == TABLE_EVENTS && reader->profile->events.count + rows > FILE_MAX_EVENTS) {
        error_set(err, EFBIG, "it has more than %d events, which is the limit; record fewer",
                  FILE_MAX_EVENTS);
        return REFUSED;
    }
    if (special)
        return special->read(reader, rows, &in);
    if (table == TABLE_STACKS)
        return read_stacks(reader, rows, &in);
    return read_table(reader->profile, table, rows, &in);
}

static bool read_header(struct cursor *in, struct error *err)
{
    if (!is_hearth_file(cursor_bytes(in, FILE_MAGIC_SIZE), FILE_MAGIC_SIZE))
        return error_set(err, EBADMSG, "not a hearth profile; make one with `hearth record`");
    uint32_t version = cursor_u32(in);
    if (version == 0)
        return error_set(err, EBADMSG, "the header is damaged; copy or record the file again");
    if (version > FILE_VERSION)
        return error_set(err, ENOTSUP,
                         "written in format version %" PRIu32 ", and this hearth reads up to "
                         "version %d; upgrade hearth to open it",
                         version, FILE_VERSION);
    return true;
}

/* Decodes the whole chunks of the input, and leaves its position at the first that is not. */
static bool read_chunks(struct file_reader *reader, struct cursor *in, struct error *err)
{
    while (cursor_left(in) >= CHUNK_HEADER_SIZE) {
        struct cursor ahead = *in;
        const uint8_t *chunk = cursor_bytes(&ahead, CHUNK_KIND_SIZE);
        uint32_t stored_size = cursor_u32(&ahead), checksum = cursor_u32(&ahead);
        if (stored_size <= CHUNK_MAX_BYTES && !cursor_bytes(&ahead, stored_size))
            break;
        if (stored_size > CHUNK_MAX_BYTES || checksum != chunk_checksum(chunk, stored_size)) {
            reader->profile->ending = PROFILE_DAMAGED;
            break;
        }
        enum outcome outcome =
            read_chunk(reader, chunk, stored_size, reader->offset + ahead.pos, err);
        if (outcome == REFUSED)
            return false;
        if (outcome == NO_MEMORY)
            return error_no_memory(err);
        if (outcome == MALFORMED)
            return error_set(err, EBADMSG,
                             "the %.4s chunk at byte %" PRIu64 " breaks the .hearth format; the "
                             "program that wrote it is at fault, so record it again",
                             (const char *)chunk, reader->offset + in->pos);
        *in = ahead;
    }
    return true;
}

bool file_reader_feed(struct file_reader *reader, const void *bytes, size_t size, struct error *err)
{
    struct profile *profile = reader->profile;
    if (profile->ending == PROFILE_DAMAGED)
        return true;
    buffer_add(&reader->pending, bytes, size);
    if (reader->pending.failed)
        return error_no_memory(err);
    struct cursor in = cursor_over(reader->pending.data, reader->pending.size);
    if (reader->offset == 0 && in.size < FILE_HEADER_SIZE)
        return true;
    bool is_sound = (reader->offset > 0 || read_header(&in, err)) && read_chunks(reader, &in, err);
    /* Also after a failure, since a server goes on showing what came before it. */
    if (!masker_catch_up(&reader->masker))
        return error_no_memory(err);
    if (!is_sound)
        return false;
    buffer_consume(&reader->pending, in.pos);
    profile->ending_offset = reader->offset += in.pos;
    if (profile->ending == PROFILE_WHOLE && reader->pending.size)
        profile->ending = PROFILE_UNFINISHED;
    if (profile->ending == PROFILE_WHOLE)
        profile_discount_foreign_losses(profile);
    return true;
}

bool file_reader_end(const struct file_reader *reader, struct error *err)
{
    if (reader->profile->events.count)
        return true;
    bool damaged = reader->profile->ending == PROFILE_DAMAGED;
    return error_set(
        err, EBADMSG, "%s at byte %" PRIu64 ", before any data; copy or record the file again",
        damaged ? "damaged" : "truncated", reader->offset + (damaged ? 0 : reader->pending.size));
}
