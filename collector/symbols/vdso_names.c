#include "collector/symbols/vdso_names.h"

/* Where the function goes if a jump is all that it does, or else 0. */
static uint64_t jump_target(const struct elf_file *file, const struct symbol *symbol)
{
    static const uint32_t endbr64 = 0xfa1e0ff3, endbr32 = 0xfb1e0ff3, bti_c = 0xd503245f;
    uint64_t at = symbol->start, word = elf_file_number(file, at, 4);
    if (word == endbr64 || word == endbr32 || word == bti_c)
        word = elf_file_number(file, at += 4, 4);
    if (file->machine == EM_AARCH64)
        return word >> 26 == 5 ? at + (uint64_t)((int64_t)(int32_t)(word << 6) / 16) : 0;
    if ((word & 0xff) == 0xeb)
        return at + 2 + (uint64_t)(int8_t)(word >> 8);
    return (word & 0xff) == 0xe9 ? at + 5 + (uint64_t)(int32_t)elf_file_number(file, at + 1, 4) : 0;
}

void vdso_drop_aliases(symbol_table *table)
{
    size_t kept = 0;
    vec_each(symbol, table)
        if (symbol->binding != STB_WEAK)
            table->items[kept++] = *symbol;
    table->count = kept;
}

void vdso_lend_names(symbol_table *table, const struct elf_file *file,
                     const function_bounds *bounds)
{
    SCOPED(vec_release) symbol_table lent = { 0 };
    vec_each(symbol, table) {
        uint64_t target = jump_target(file, symbol);
        const struct bounds *function = function_bounds_find(bounds, target);
        if (!function || function->start != target || symbol_table_find(table, target))
            continue;
        size_t lenders = 0;
        vec_each(other, table)
            lenders += jump_target(file, other) == target;
        if (lenders == 1 &&
            !vec_push(&lent, (struct symbol){ target, function->end, symbol->name, .sized = true }))
            return;
    }
    symbol_table_merge(table, &lent);
}
