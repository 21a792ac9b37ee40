#include "collector/symbols/ifunc_names.h"

enum { LONGEST_RESOLVER = 1024, LEA_SIZE = 7 };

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

/* The address that `lea offset(%rip), %reg` takes, or 0. Bytes that only look like one would have
 * to hit the very start of a function. */
static uint64_t address_taken(const uint8_t *bytes, uint64_t address)
{
    struct cursor offset = cursor_over(bytes + 3, 4);
    bool is_lea = (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d && (bytes[2] & 0xc7) == 0x05;
    return is_lea ? address + LEA_SIZE + (uint64_t)(int32_t)cursor_u32(&offset) : 0;
}

void ifunc_lend_names(symbol_table *table, const struct elf_file *file,
                      const function_bounds *bounds)
{
    SCOPED(vec_release) symbol_table lent = { 0 };
    vec_each(symbol, table) {
        uint8_t code[LONGEST_RESOLVER];
        size_t size = symbol->is_resolver && symbol->sized
                          ? elf_file_read(file, symbol->start, code,
                                          MIN(symbol->end - symbol->start, sizeof code))
                          : 0;
        for (size_t at = 0; at + LEA_SIZE <= size; at++) {
            uint64_t target = address_taken(code + at, symbol->start + at);
            const struct bounds *function = target ? function_bounds_find(bounds, target) : NULL;
            if (function && function->start == target && !symbol_table_find(table, target) &&
                !vec_push(&lent,
                          (struct symbol){ target, function->end, symbol->name, .sized = true }))
                return;
        }
    }
    symbol_table_merge(table, &lent);
}
