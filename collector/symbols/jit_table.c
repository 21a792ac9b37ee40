#include "collector/symbols/jit_table.h"

enum {
    MAX_SYMBOLS = 1 << 20,
    MAX_LINES = 4 << 20,
    MAX_TEXT_BYTES = 96 << 20,
    TEXT_OVERHEAD = 48,
    MAX_TEXT_LENGTH = 4096,
    /* A symbol goes in the level whose buckets are just large enough that it touches at most two.
     */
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
    vec_free(&table->symbols);
    vec_free(&table->lines);
    interner_free(&table->texts);
    map_free(&table->newest_by_bucket);
    *table = (struct jit_table){ 0 };
}

uint32_t jit_table_text(struct jit_table *table, const void *text, size_t size)
{
    size = MIN(size, (size_t)MAX_TEXT_LENGTH);
    size_t known = table->texts.entries.count;
    uint32_t id = table->full ? MAP_ABSENT : interner_add(&table->texts, text, size);
    table->text_bytes += id == known ? size + TEXT_OVERHEAD : 0;
    table->full |= id == MAP_ABSENT || table->text_bytes > MAX_TEXT_BYTES;
    return id;
}

void jit_table_add_line(struct jit_table *table, struct jit_line line)
{
    if (!table->full)
        table->full = table->lines.count == MAX_LINES || !vec_push(&table->lines, line);
}

bool jit_table_add(struct jit_table *table, struct jit_symbol symbol)
{
    unsigned level = 0;
    while (level < LEVELS && symbol.size > UINT64_C(1) << bucket_bits(level))
        level++;
    if (level == LEVELS || symbol.size > UINT64_MAX - symbol.start)
        return false;
    if (symbol.size == 0 || table->full)
        return true;
    uint32_t index = (uint32_t)table->symbols.count;
    uint64_t first = bucket_of(symbol.start, level);
    uint64_t last = bucket_of(symbol.start + symbol.size - 1, level);
    symbol.older[0] = map_get(&table->newest_by_bucket, first);
    symbol.older[1] = map_get(&table->newest_by_bucket, last);
    table->levels_used |= 1u << level;
    table->full = index == MAX_SYMBOLS || !vec_push(&table->symbols, symbol) ||
                  !map_put(&table->newest_by_bucket, first, index) ||
                  !map_put(&table->newest_by_bucket, last, index);
    return true;
}

const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t address,
                                        uint64_t time, uint64_t max_delay)
{
    const struct jit_symbol *current = NULL, *next = NULL;
    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t bucket = bucket_of(address, level);
        uint32_t index = table->levels_used >> level & 1 ? map_get(&table->newest_by_bucket, bucket)
                                                         : MAP_ABSENT;
        while (index != MAP_ABSENT) {
            const struct jit_symbol *symbol = &table->symbols.items[index];
            index = symbol->older[bucket_of(symbol->start, level) != bucket];
            if (address - symbol->start >= symbol->size)
                continue;
            if (symbol->time <= time) {
                current = current && current > symbol ? current : symbol;
                break;
            }
            if (symbol->time - time <= max_delay && (!next || symbol < next))
                next = symbol;
        }
    }
    if (!current || current->name == MAP_ABSENT)
        current = next;
    return current && current->name != MAP_ABSENT ? current : NULL;
}

const struct jit_line *jit_table_line(const struct jit_table *table,
                                      const struct jit_symbol *symbol, uint64_t address)
{
    const struct jit_line *found = NULL;
    for (size_t i = 0; i < symbol->line_count; i++) {
        const struct jit_line *line = &table->lines.items[symbol->first_line + i];
        if (line->offset <= address - symbol->start && (!found || line->offset >= found->offset))
            found = line;
    }
    return found;
}
