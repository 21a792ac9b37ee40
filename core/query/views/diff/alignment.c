#include "core/query/views/diff/alignment.h"

#include "core/base/map.h"

#include <ctype.h>

/* Past this, the lines between the first and the last edit are paired by position. */
enum { MAX_CELLS = 4 << 20 };

/* The features are a bit for each pair of adjacent characters. */
struct line_key line_key_of_text(const char *text, size_t length)
{
    struct line_key key = { 0 };
    for (size_t i = 0, previous = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (isspace(byte))
            continue;
        key.hash = hash_mix(key.hash, byte);
        key.features |= UINT64_C(1) << hash_mix(previous, byte) % 64;
        previous = byte;
    }
    return key;
}

/* From 0 to 8. An equal line counts twice as much as the most similar one. */
static unsigned likeness(struct line_key a, struct line_key b)
{
    if (a.hash == b.hash)
        return 8;
    unsigned either = (unsigned)__builtin_popcountll(a.features | b.features);
    unsigned eighths =
        either ? 8 * (unsigned)__builtin_popcountll(a.features & b.features) / either : 0;
    return eighths > 4 ? eighths - 4 : 0;
}

struct aligner {
    line_pairs *pairs;
    size_t next[SIDES];
};

/* Pairs the lines up to these, by position. */
static bool pair_until(struct aligner *a, size_t base_end, size_t new_end)
{
    const size_t ends[SIDES] = { base_end, new_end };
    while (a->next[BASE] < base_end || a->next[NEW] < new_end) {
        struct line_pair pair;
        for (int side = 0; side < SIDES; side++)
            pair.index[side] = a->next[side] < ends[side] ? (uint32_t)a->next[side]++ : NO_LINE;
        if (!vec_push(a->pairs, pair))
            return false;
    }
    return true;
}

/* Pairs those of the next `rows` and `columns` lines that are most alike in sum. */
static bool pair_alike(struct aligner *a, const line_keys *keys, size_t rows, size_t columns)
{
    size_t first = a->next[BASE], width = columns + 1;
    const struct line_key *base = keys[BASE].items + first, *new = keys[NEW].items + first;
    SCOPED(free_pointer) uint16_t *best = calloc((rows + 1) * width, sizeof *best);
    if (!best)
        return false;
    for (size_t i = rows; i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            uint16_t *cell = &best[i * width + j];
            unsigned paired = cell[width + 1] + likeness(base[i], new[j]);
            *cell = (uint16_t)MAX(paired, (unsigned)MAX(cell[width], cell[1]));
        }
    }
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        const uint16_t *cell = &best[i * width + j];
        unsigned own = likeness(base[i], new[j]);
        if (own && *cell == cell[width + 1] + own) {
            if (!pair_until(a, first + i, first + j) ||
                !pair_until(a, first + i + 1, first + j + 1))
                return false;
            i++;
            j++;
        } else if (cell[width] >= cell[1]) {
            i++;
        } else {
            j++;
        }
    }
    return true;
}

bool align_lines(line_pairs *pairs, const line_keys keys[SIDES])
{
    const line_keys *base = &keys[BASE], *new = &keys[NEW];
    size_t shorter = MIN(base->count, new->count), head = 0, tail = 0;
    while (head < shorter && base->items[head].hash == new->items[head].hash)
        head++;
    while (head + tail < shorter &&
           base->items[base->count - 1 - tail].hash == new->items[new->count - 1 - tail].hash)
        tail++;
    struct aligner aligner = { pairs };
    size_t rows = base->count - head - tail, columns = new->count - head - tail;
    bool can_search = rows && columns && rows <= MAX_CELLS / columns;
    return pair_until(&aligner, head, head) &&
           (!can_search || pair_alike(&aligner, keys, rows, columns)) &&
           pair_until(&aligner, head + rows, head + columns) &&
           pair_until(&aligner, base->count, new->count);
}
