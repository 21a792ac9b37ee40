#include "collector/symbols/elf/inferred_names.h"

enum { MAX_RESOLVER_SIZE = 1024, LEA_SIZE = 7 };

bool has_unnamed_ifuncs(const symbol_table *table, const struct elf_file *file)
{
    bool has_resolvers = false;
    vec_each(symbol, table) {
        if (symbol->complete)
            return false;
        has_resolvers |= symbol->is_resolver;
    }
    return has_resolvers && file->elf && file->machine == EM_X86_64;
}

/* Returns the address that `lea offset(%rip), %reg` takes, or 0. Bytes that only look like such an
 * instruction are harmless unless they point at the very start of a function. */
static uint64_t address_taken(const uint8_t *bytes, uint64_t address)
{
    struct cursor offset = cursor_over(bytes + 3, 4);
    bool is_lea = (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d && (bytes[2] & 0xc7) == 0x05;
    return is_lea ? address + LEA_SIZE + (uint64_t)(int32_t)cursor_u32(&offset) : 0;
}

void infer_ifunc_names(symbol_table *table, const struct elf_file *file,
                       const function_bounds *bounds)
{
    SCOPED(vec_release) symbol_table inferred = { 0 };
    vec_each(symbol, table) {
        uint8_t code[MAX_RESOLVER_SIZE];
        size_t size = symbol->is_resolver && symbol->sized
                          ? elf_file_read(file, symbol->start, code,
                                          MIN(symbol->end - symbol->start, sizeof code))
                          : 0;
        for (size_t at = 0; at + LEA_SIZE <= size; at++) {
            uint64_t target = address_taken(code + at, symbol->start + at);
            const struct bounds *function = target ? function_bounds_find(bounds, target) : NULL;
            if (function && function->start == target && !symbol_table_find(table, target) &&
                !vec_push(&inferred,
                          (struct symbol){ target, function->end, symbol->name, .sized = true }))
                return;
        }
    }
    symbol_table_merge(table, &inferred);
}

/* Returns the target if the function consists of one jump, or else 0. */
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

void infer_vdso_names(symbol_table *table, const struct elf_file *file,
                      const function_bounds *bounds)
{
    SCOPED(vec_release) symbol_table inferred = { 0 };
    vec_each(symbol, table) {
        uint64_t target = jump_target(file, symbol);
        const struct bounds *function = function_bounds_find(bounds, target);
        if (!function || function->start != target || symbol_table_find(table, target))
            continue;
        size_t callers = 0;
        vec_each(other, table)
            callers += jump_target(file, other) == target;
        if (callers == 1 && !vec_push(&inferred, (struct symbol){ target, function->end,
                                                                  symbol->name, .sized = true }))
            return;
    }
    symbol_table_merge(table, &inferred);
}
