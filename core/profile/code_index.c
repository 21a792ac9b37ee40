#include "core/profile/code_index.h"

static int compare_place(const struct code *code, module_id module, uint64_t address)
{
    return code->module != module ? COMPARE(code->module, module) : COMPARE(code->address, address);
}

static int compare_rows(const void *left, const void *right, void *rows)
{
    const struct code *code = rows, *other = &code[*(const uint32_t *)right];
    return compare_place(&code[*(const uint32_t *)left], other->module, other->address);
}

bool code_index_build(struct code_index *index, const struct profile *profile)
{
    index->profile = profile;
    if (!vec_resize(&index->rows, profile->code.count))
        return false;
    for (uint32_t row = 0; row < index->rows.count; row++)
        index->rows.items[row] = row;
    if (index->rows.count)
        qsort_r(index->rows.items, index->rows.count, sizeof *index->rows.items, compare_rows,
                profile->code.items);
    return true;
}

void code_index_free(struct code_index *index)
{
    vec_free(&index->rows);
}

const struct code *code_index_find(const struct code_index *index, module_id module,
                                   uint64_t address)
{
    const struct code *rows = index->profile->code.items, *code = NULL;
    for (size_t low = 0, high = index->rows.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_place(&rows[index->rows.items[middle]], module, address) > 0) {
            high = middle;
        } else {
            code = &rows[index->rows.items[middle]];
            low = middle + 1;
        }
    }
    bool holds = code && code->module == module &&
                 address - code->address < profile_string_size(index->profile, code->bytes);
    return holds ? code : NULL;
}
