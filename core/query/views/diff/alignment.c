#include "core/query/views/diff/alignment.h"

/* Past this, the lines between the first and the last edit are paired by position. */
enum { MAX_CELLS = 4 << 20 };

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

/* Follows the longest common subsequence of the next `rows` and `columns` lines. */
static bool pair_common(struct aligner *a, const u64_vec *hashes, size_t rows, size_t columns)
{
    size_t first = a->next[BASE], width = columns + 1;
    const uint64_t *base = hashes[BASE].items + first, *new = hashes[NEW].items + first;
    SCOPED(free_pointer) uint16_t *longest = calloc((rows + 1) * width, sizeof *longest);
    if (!longest)
        return false;
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            longest[i * width + j] =
                base[i] == new[j] ? longest[(i + 1) * width + j + 1] + 1
                                  : MAX(longest[(i + 1) * width + j], longest[i * width + j + 1]);
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
        if (base[i] == new[j]) {
            if (!pair_until(a, first + i, first + j) ||
                !pair_until(a, first + i + 1, first + j + 1))
                return false;
            i++;
            j++;
        } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) {
            i++;
        } else {
            j++;
        }
    }
    return true;
}

bool align_lines(line_pairs *pairs, const u64_vec hashes[SIDES])
{
    const u64_vec *base = &hashes[BASE], *new = &hashes[NEW];
    size_t shorter = MIN(base->count, new->count), head = 0, tail = 0;
    while (head < shorter && base->items[head] == new->items[head])
        head++;
    while (head + tail < shorter &&
           base->items[base->count - 1 - tail] == new->items[new->count - 1 - tail])
        tail++;
    struct aligner aligner = { pairs };
    size_t rows = base->count - head - tail, columns = new->count - head - tail;
    bool can_search = rows && columns && rows <= MAX_CELLS / columns;
    return pair_until(&aligner, head, head) &&
           (!can_search || pair_common(&aligner, hashes, rows, columns)) &&
           pair_until(&aligner, head + rows, head + columns) &&
           pair_until(&aligner, base->count, new->count);
}
