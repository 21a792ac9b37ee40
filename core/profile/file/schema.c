#include "core/profile/file/schema.h"

#include <string.h>
#include <zlib.h>

/* clang-format off */
#define COLUMN(type, member, coding, referent) \
    { offsetof(struct type, member), sizeof(((struct type *)0)->member), coding, referent }
#define PLAIN(type, member) COLUMN(type, member, CODING_PLAIN, REFERS_NOTHING)
#define DELTA(type, member) COLUMN(type, member, CODING_DELTA, REFERS_NOTHING)
#define ID(type, member, table) COLUMN(type, member, CODING_FRESH, REFERS_##table)
#define TABLE(kind, vector, type, implied_rows, ...) \
    { kind, offsetof(struct profile, vector), sizeof(struct type), implied_rows, { __VA_ARGS__ } }
/* clang-format on */

const struct table file_tables[TABLE_COUNT] = {
    TABLE("MODS", modules, module, 1, ID(module, name, STRING), ID(module, path, STRING),
          ID(module, build_id, STRING), PLAIN(module, kind), PLAIN(module, flags)),
    TABLE("FUNC", functions, function, 1, ID(function, module, MODULE),
          ID(function, linkage_name, STRING), ID(function, plain_name, STRING),
          PLAIN(function, flags), ID(function, defined_at, STRING),
          ID(function, folded_with, STRING), PLAIN(function, folded_count)),
    TABLE("FRAM", frames, frame, 1, ID(frame, function, FUNCTION), ID(frame, file, STRING),
          PLAIN(frame, line), PLAIN(frame, declaration_line), PLAIN(frame, discriminator),
          ID(frame, inlined_into, EARLIER_FRAME)),
    TABLE("LOCS", locations, location, 1, DELTA(location, address), ID(location, module, MODULE),
          PLAIN(location, generation), ID(location, frame, FRAME)),
    TABLE("PROC", processes, process, 1, DELTA(process, pid), ID(process, name, STRING)),
    TABLE("THRD", threads, thread, 1, ID(thread, process, PROCESS), DELTA(thread, tid),
          ID(thread, name, STRING)),
    TABLE("EVNT", events, event, 0, ID(event, name, STRING), ID(event, unit, STRING),
          PLAIN(event, decimals), PLAIN(event, columns), PLAIN(event, frequency),
          PLAIN(event, period)),
    TABLE("LOSS", losses, loss, 0, DELTA(loss, time), PLAIN(loss, amount), PLAIN(loss, kind)),
    TABLE("STAT", thread_states, thread_state, 0, DELTA(thread_state, time),
          PLAIN(thread_state, duration), ID(thread_state, thread, THREAD),
          PLAIN(thread_state, kind), PLAIN(thread_state, cpu), ID(thread_state, stack, STACK)),
    TABLE("WAKE", wakeups, wakeup, 0, DELTA(wakeup, time), ID(wakeup, waker, THREAD),
          ID(wakeup, woken, THREAD)),
    TABLE("CNTR", counters, counter, 0, ID(counter, name, STRING), PLAIN(counter, value),
          PLAIN(counter, enabled_ns), PLAIN(counter, running_ns)),
    TABLE("CODE", code, code, 0, DELTA(code, address), ID(code, module, MODULE),
          ID(code, bytes, STRING), PLAIN(code, machine), PLAIN(code, flags)),
    TABLE("SRCE", sources, source_text, 0, ID(source_text, file, STRING),
          PLAIN(source_text, declaration_line), PLAIN(source_text, first_line),
          ID(source_text, text, STRING), PLAIN(source_text, flags)),
    TABLE("NOTE", notices, notice, 0, ID(notice, kind, STRING), ID(notice, text, STRING),
          ID(notice, remedy, STRING)),
    TABLE("FACT", facts, fact, 0, ID(fact, key, STRING), ID(fact, text, STRING),
          PLAIN(fact, number)),
};

const struct table naming_table = {
    .kind = CHUNK_NAMINGS,
    .row_size = sizeof(struct naming),
    .columns = { COLUMN(naming, location, CODING_DELTA, REFERS_LOCATION),
                 ID(naming, frame, FRAME) },
};

struct cell_block cells_of_rows(const struct table *table, void *first_row, size_t rows)
{
    struct cell_block block = { .rows = rows };
    for (size_t i = 0; i < MAX_COLUMNS && table->columns[i].width; i++)
        block.columns[i] = (struct cells){ (char *)first_row + table->columns[i].offset,
                                           table->row_size, table->columns[i] };
    return block;
}

static struct cells array_cells(void *array, size_t width, size_t first_row, enum coding coding,
                                enum referent referent)
{
    char *first = array ? (char *)array + first_row * width : NULL;
    return (struct cells){ first, width, { 0, width, coding, referent } };
}

struct cell_block cells_of_samples(const struct samples *s, size_t first_row, size_t rows)
{
#define ARRAY(member, coding, referent) \
    array_cells(s->member, sizeof *s->member, first_row, coding, referent)
    return (struct cell_block){
        .rows = rows,
        .columns = {
            ARRAY(stack, CODING_FRESH, REFERS_STACK),
            ARRAY(weight, CODING_DELTA, REFERS_NOTHING),
            ARRAY(count, CODING_PLAIN, REFERS_NOTHING),
            ARRAY(time, CODING_DELTA, REFERS_NOTHING),
            ARRAY(thread, CODING_FRESH, REFERS_THREAD),
            ARRAY(cpu, CODING_PLAIN, REFERS_NOTHING),
            ARRAY(duration, CODING_PLAIN, REFERS_NOTHING),
            ARRAY(fields, CODING_FRESH, REFERS_STRING),
        },
    };
#undef ARRAY
}

any_vec table_vector(const struct profile *profile, const struct table *table)
{
    any_vec vector;
    memcpy(&vector, (const char *)profile + table->vector_offset, sizeof vector);
    return vector;
}

void table_set_vector(struct profile *profile, const struct table *table, any_vec vector)
{
    memcpy((char *)profile + table->vector_offset, &vector, sizeof vector);
}

uint32_t chunk_checksum(const uint8_t *chunk, size_t stored_size)
{
    uLong crc = crc32(0, chunk, CHUNK_HEADER_SIZE - sizeof(uint32_t));
    return (uint32_t)crc32(crc, chunk + CHUNK_HEADER_SIZE, (uInt)stored_size);
}
