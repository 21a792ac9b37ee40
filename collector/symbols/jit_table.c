#include "collector/symbols/jit_table.h"

enum {
    MOST_PIECES = 1 << 20,
    MOST_LINES = 4 << 20,
    MOST_TEXT_BYTES = 96 << 20,
    TEXT_OVERHEAD = 48,
    LONGEST_TEXT = 4096,
    /* A piece goes in the level whose buckets are just large enough that it touches at most two. */
    LEVELS = 4,
};

static unsigned bucket_bits(unsigned level)
{
    return 11 + 7 * level;
}

static uint64_t bucket_of(uint64_t address, unsigned level)
{
    return (address >> bucket_bits(level)) * LEVELS + level;
}

void jit_table_free(struct jit_table *table)
{
    vec_free(&table->pieces);
    vec_free(&table->lines);
    interner_free(&table->texts);
    map_free(&table->newest_by_bucket);
    *table = (struct jit_table){ 0 };
}

uint32_t jit_table_text(struct jit_table *table, const void *text, size_t size)
{
    size = MIN(size, (size_t)LONGEST_TEXT);
    size_t known = table->texts.entries.count;
    uint32_t id = table->full ? MAP_ABSENT : interner_add(&table->texts, text, size);
    table->text_bytes += id == known ? size + TEXT_OVERHEAD : 0;
    table->full |= id == MAP_ABSENT || table->text_bytes > MOST_TEXT_BYTES;
    return id;
}

void jit_table_add_line(struct jit_table *table, struct jit_line line)
{
    if (!table->full)
        table->full = table->lines.count == MOST_LINES || !vec_push(&table->lines, line);
}

bool jit_table_add(struct jit_table *table, struct jit_piece piece)
{
    unsigned level = 0;
    while (level < LEVELS && piece.size > UINT64_C(1) << bucket_bits(level))
        level++;
    if (level == LEVELS || piece.size > UINT64_MAX - piece.start)
        return false;
    if (piece.size == 0 || table->full)
        return true;
    uint32_t index = (uint32_t)table->pieces.count;
    uint64_t first = bucket_of(piece.start, level);
    uint64_t last = bucket_of(piece.start + piece.size - 1, level);
    piece.older[0] = map_get(&table->newest_by_bucket, first);
    piece.older[1] = map_get(&table->newest_by_bucket, last);
    table->levels_used |= 1u << level;
    table->full = index == MOST_PIECES || !vec_push(&table->pieces, piece) ||
                  !map_put(&table->newest_by_bucket, first, index) ||
                  !map_put(&table->newest_by_bucket, last, index);
    return true;
}

const struct jit_piece *jit_table_find(const struct jit_table *table, uint64_t address,
                                       uint64_t time, uint64_t patience)
{
    const struct jit_piece *held = NULL, *next = NULL;
    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t bucket = bucket_of(address, level);
        uint32_t index = table->levels_used >> level & 1 ? map_get(&table->newest_by_bucket, bucket)
                                                         : MAP_ABSENT;
        while (index != MAP_ABSENT) {
            const struct jit_piece *piece = &table->pieces.items[index];
            index = piece->older[bucket_of(piece->start, level) != bucket];
            if (address - piece->start >= piece->size)
                continue;
            if (piece->time <= time) {
                held = held && held > piece ? held : piece;
                break;
            }
            if (piece->time - time <= patience && (!next || piece < next))
                next = piece;
        }
    }
    if (!held || held->name == MAP_ABSENT)
        held = next;
    return held && held->name != MAP_ABSENT ? held : NULL;
}

const struct jit_line *jit_table_line(const struct jit_table *table, const struct jit_piece *piece,
                                      uint64_t address)
{
    const struct jit_line *found = NULL;
    for (size_t i = 0; i < piece->line_count; i++) {
        const struct jit_line *line = &table->lines.items[piece->first_line + i];
        if (line->offset <= address - piece->start && (!found || line->offset >= found->offset))
            found = line;
    }
    return found;
}
