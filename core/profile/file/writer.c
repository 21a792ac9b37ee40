#include "core/profile/file/writer.h"

#include "core/profile/file/expansion.h"
#include "core/profile/file/stack_coding.h"

#include <errno.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 6,
    WINDOW_LOG = 18, /* with the two below, holds the compressor to about a megabyte */
    TABLE_LOG = 15,
    OWN_BLOCK_BYTES = 192, /* a column this long repays an entropy table of its own */
    SPAN_CHUNK_ROWS = 8192,
    WEIGHT_COLUMN = 1,
    STRING_CHUNK_BYTES = 4 << 20,
};

struct file_writer {
    const struct profile *profile;
    ZSTD_CCtx *compressor;
    struct stack_coder stack_coder;
    struct buffer scratch;
    struct buffer *out;
    size_t chunk_start;
    bool begun, failed;
    uint64_t written, expanded; /* by the chunks so far, as a reader counts */

    /* Rows already written. */
    size_t strings, locations, renamed, tables[TABLE_COUNT];
    u64_vec samples;
};

struct file_writer *file_writer_new(const struct profile *profile)
{
    struct file_writer *writer = calloc(1, sizeof *writer);
    if (!writer || !(writer->compressor = ZSTD_createCCtx())) {
        free(writer);
        return NULL;
    }
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_hashLog, TABLE_LOG);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_chainLog, TABLE_LOG);
    writer->profile = profile;
    writer->strings = 2;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        writer->tables[i] = profile_tables[i].reserved_rows;
    return writer;
}

void file_writer_free(struct file_writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->compressor);
    vec_free(&writer->stack_coder.recent);
    buffer_free(&writer->scratch);
    vec_free(&writer->samples);
    free(writer);
}

static void add_bytes(struct file_writer *writer, const void *bytes, size_t size,
                      ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = { bytes, size, 0 };
    writer->expanded += size;
    while (!writer->failed) {
        size_t room = ZSTD_compressBound(size - input.pos) + 4096;
        ZSTD_outBuffer output = { buffer_room(writer->out, room), room, 0 };
        size_t pending =
            output.dst ? ZSTD_compressStream2(writer->compressor, &output, &input, directive) : 0;
        writer->failed = !output.dst || ZSTD_isError(pending);
        writer->out->size += output.pos;
        if (input.pos == size && (directive == ZSTD_e_continue || pending == 0))
            return;
    }
}

static void add_column(void *context, const struct buffer *bytes)
{
    struct file_writer *writer = context;
    writer->failed |= bytes->failed;
    add_bytes(writer, bytes->data, bytes->size,
              bytes->size >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue);
}

static void add_number(struct file_writer *writer, uint64_t number)
{
    writer->scratch.size = 0;
    buffer_add_varint(&writer->scratch, number);
    add_column(writer, &writer->scratch);
}

static void begin_header(struct file_writer *writer, const char *kind)
{
    writer->chunk_start = writer->out->size;
    buffer_add(writer->out, kind, CHUNK_KIND_SIZE);
    buffer_add_u32(writer->out, 0);
    buffer_add_u32(writer->out, 0);
}

static void finish_header(struct file_writer *writer)
{
    writer->failed |= writer->out->failed;
    if (writer->failed)
        return;
    uint8_t *chunk = writer->out->data + writer->chunk_start;
    size_t stored_size = writer->out->size - writer->chunk_start - CHUNK_HEADER_SIZE;
    uint32_t field = htole32((uint32_t)stored_size);
    memcpy(chunk + CHUNK_KIND_SIZE, &field, sizeof field);
    field = htole32(chunk_checksum(chunk, stored_size));
    memcpy(chunk + CHUNK_KIND_SIZE + sizeof field, &field, sizeof field);
    writer->written += CHUNK_HEADER_SIZE + stored_size;
}

/* Millions of identical samples compress so well that a reader would refuse them. */
static void pad_to_limit(struct file_writer *writer)
{
    uint64_t needed = size_for_expansion(writer->expanded);
    if (needed <= writer->written)
        return;
    begin_header(writer, CHUNK_PADDING);
    for (uint64_t size = writer->written; size < needed; size += sizeof(uint32_t))
        buffer_add_u32(writer->out, 0);
    finish_header(writer);
}

static void begin_chunk(struct file_writer *writer, const char *kind, size_t rows)
{
    pad_to_limit(writer);
    writer->expanded += rows * EXPANSION_ROW_BYTES;
    begin_header(writer, kind);
    add_number(writer, rows);
}

static void end_chunk(struct file_writer *writer)
{
    add_bytes(writer, NULL, 0, ZSTD_e_end);
    finish_header(writer);
}

static size_t next_rows(size_t written, size_t count)
{
    return MIN(count - written, (size_t)CHUNK_MAX_ROWS);
}

static void write_strings(struct file_writer *writer)
{
    const struct interned *entries = writer->profile->strings.entries.items;
    size_t count = writer->profile->strings.entries.count;
    while (writer->strings < count) {
        size_t first = writer->strings, end = first, most = next_rows(first, count);
        for (size_t bytes = 0; end < first + most && bytes < STRING_CHUNK_BYTES; end++)
            bytes += entries[end].size;
        begin_chunk(writer, CHUNK_STRINGS, end - first);
        writer->scratch.size = 0;
        for (size_t i = first; i < end; i++)
            buffer_add_varint(&writer->scratch, entries[i].size);
        add_column(writer, &writer->scratch);
        for (size_t i = first; i < end; i++)
            add_bytes(writer, entries[i].bytes, entries[i].size, ZSTD_e_continue);
        end_chunk(writer);
        writer->strings = end;
    }
}

static void write_rows(struct file_writer *writer, const struct table *table, char *items,
                       size_t first, size_t count)
{
    for (size_t rows; (rows = next_rows(first, count)); first += rows) {
        struct cell_block block = cells_of_rows(table, items + first * table->row_size, rows);
        begin_chunk(writer, table->chunk_kind, rows);
        columns_encode(&block, writer->stack_coder.base, &writer->scratch, add_column, writer);
        end_chunk(writer);
    }
}

static void write_stacks(struct file_writer *writer, size_t first)
{
    for (size_t rows; (rows = next_rows(first, writer->profile->stacks.count)); first += rows) {
        begin_chunk(writer, profile_tables[TABLE_STACKS].chunk_kind, rows);
        if (!stacks_encode(&writer->stack_coder, writer->profile, first, rows, add_column, writer))
            writer->failed = true;
        end_chunk(writer);
    }
}

/* Locations first written in this flush already carry their latest name. */
static void write_renames(struct file_writer *writer)
{
    const struct profile *profile = writer->profile;
    SCOPED(vec_release) VEC(struct location_rename) renames = { 0 };
    for (; writer->renamed < profile->renamed.count; writer->renamed++) {
        location_id location = profile->renamed.items[writer->renamed];
        struct location_rename row = { location, profile->locations.items[location].frame };
        if (location < writer->locations && !vec_push(&renames, row))
            writer->failed = true;
    }
    write_rows(writer, &rename_table, (char *)renames.items, 0, renames.count);
    writer->locations = profile->locations.count;
}

/* The weights of spans repeat their durations. Coded alike, and near enough, one column is free. */
static void write_samples(struct file_writer *writer, size_t event)
{
    const struct samples *samples = &writer->profile->events.items[event].samples;
    uint64_t *written = &writer->samples.items[event];
    for (size_t rows; (rows = next_rows(*written, samples->rows)); *written += rows) {
        bool are_spans =
            samples->duration && samples->duration[*written] == samples->weight[*written];
        rows = are_spans ? MIN(rows, SPAN_CHUNK_ROWS) : rows;
        struct cell_block block = cells_of_samples(samples, *written, rows);
        if (are_spans)
            block.columns[WEIGHT_COLUMN].column.type = COLUMN_NUMBER;
        begin_chunk(writer, CHUNK_SAMPLES, rows);
        add_number(writer, event);
        columns_encode(&block, writer->stack_coder.base, &writer->scratch, add_column, writer);
        end_chunk(writer);
    }
}

bool file_writer_flush(struct file_writer *writer, struct buffer *out, struct error *err)
{
    if (!vec_resize(&writer->samples, writer->profile->events.count))
        return error_no_memory(err);
    if (writer->stack_coder.base + writer->profile->stacks.count >= MAP_ABSENT)
        return error_set(err, EOVERFLOW,
                         "the profile has as many stacks as a file can hold; `hearth agent` "
                         "records without a limit");
    writer->out = out;
    if (!writer->begun) {
        buffer_add(out, FILE_MAGIC, FILE_MAGIC_SIZE);
        buffer_add_u32(out, FILE_VERSION);
        writer->begun = true;
    }
    write_strings(writer);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct any_vec *rows = table_vector(writer->profile, id);
        if (id == TABLE_STACKS)
            write_stacks(writer, writer->tables[id]);
        else
            write_rows(writer, &profile_tables[id], rows->items, writer->tables[id], rows->count);
        if (id == TABLE_LOCATIONS)
            write_renames(writer);
        writer->tables[id] = rows->count;
    }
    for (size_t event = 0; event < writer->samples.count; event++)
        write_samples(writer, event);
    return !(writer->failed || out->failed) || error_no_memory(err);
}

bool file_writer_finish(struct file_writer *writer, struct buffer *out, struct error *err)
{
    if (!file_writer_flush(writer, out, err))
        return false;
    begin_chunk(writer, CHUNK_END, 0);
    end_chunk(writer);
    return !writer->failed || error_no_memory(err);
}

void file_writer_forget_timed_rows(struct file_writer *writer)
{
    writer->samples.count = 0;
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        writer->tables[id] = MIN(writer->tables[id], table_vector(writer->profile, id)->count);
}

void file_writer_forget_stacks(struct file_writer *writer)
{
    writer->stack_coder.base += writer->tables[TABLE_STACKS] - 1;
    writer->tables[TABLE_STACKS] = 1;
}

bool profile_encode(const struct profile *profile, struct buffer *out, struct error *err)
{
    struct file_writer *writer = file_writer_new(profile);
    bool encoded = writer ? file_writer_finish(writer, out, err) : error_no_memory(err);
    file_writer_free(writer);
    return encoded;
}
