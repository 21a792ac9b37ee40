#include "collector/symbols/dwarf/out_of_line.h"

#include "collector/symbols/dwarf/die_names.h"
#include "core/names/demangle.h"

#include <ctype.h>
#include <fcntl.h>

static void load_symbols(struct out_of_line *copies, int fd)
{
    copies->loaded = true;
    if (elf_file_open(&copies->file, fcntl(fd, F_DUPFD_CLOEXEC, 0)) &&
        symbol_table_add(&copies->symbols, &copies->file))
        symbol_table_sort(&copies->symbols);
}

static void enter_unit(struct out_of_line *copies, const struct scope_index *index,
                       const struct scope *unit)
{
    struct map *known = &copies->symbol_by_declaration;
    if (map_get(known, (uintptr_t)unit->die.addr) != MAP_ABSENT ||
        !map_put(known, (uintptr_t)unit->die.addr, 0))
        return;
    vec_each(range, &unit->children) {
        const struct symbol *symbol = symbol_table_find(&copies->symbols, range->start);
        uint64_t key = (uintptr_t)die_declaration(index->scopes.items[range->scope].die).addr;
        if (symbol && symbol->start == range->start &&
            !map_put(known, key, (uint32_t)(symbol - copies->symbols.items)))
            return;
    }
}

/* C1, C2 and C4 are one constructor, and likewise with D for destructors. */
static bool differ_only_in_variant(const char *symbol, const char *linkage_name)
{
    size_t length = strlen(linkage_name);
    if (linkage_name_length(symbol) != length)
        return false;
    for (size_t i = 1; i < length; i++)
        if (symbol[i] != linkage_name[i] &&
            !(strchr("CD", symbol[i - 1]) && isdigit((unsigned char)symbol[i])))
            return false;
    return true;
}

/* Where the linker has folded identical functions, the symbol may be that of another one. */
static bool is_symbol_of(const char *symbol, Dwarf_Die *function)
{
    const char *linkage_name = die_linkage_name(function), *name = die_name(function);
    if (linkage_name)
        return differ_only_in_variant(symbol, linkage_name);
    return name && (strncmp(name, "operator", 8) == 0 ||
                    memmem(symbol, strlen(symbol), name, strcspn(name, "<")));
}

const char *out_of_line_symbol(struct out_of_line *copies, const struct scope_index *index,
                               const struct scope *unit, Dwarf_Die *function)
{
    if (!copies->loaded)
        load_symbols(copies, index->fd);
    enter_unit(copies, index, unit);
    uint32_t found =
        map_get(&copies->symbol_by_declaration, (uintptr_t)die_declaration(*function).addr);
    const char *symbol = found < copies->symbols.count ? copies->symbols.items[found].name : NULL;
    return symbol && is_symbol_of(symbol, function) ? symbol : NULL;
}

/* Finds the entry of the function that contains the address. Returns false if there is none. */
static bool function_at(struct scope_index *index, uint64_t address, Dwarf_Die *function)
{
    bool found = false;
    for (uint32_t scope = scope_index_find(index, address);
         scope != NO_SCOPE && index->scopes.items[scope].parent != NO_SCOPE;
         scope = index->scopes.items[scope].parent) {
        *function = index->scopes.items[scope].die;
        found = true;
    }
    return found;
}

bool out_of_line_definition(struct out_of_line *copies, struct scope_index *index,
                            Dwarf_Die *function, const char *linkage_name, struct buffer *out)
{
    size_t start = out->size;
    if (!die_local_definition(out, function))
        return false;
    if (out->size == start)
        return true;
    if (!copies->loaded)
        load_symbols(copies, index->fd);
    SCOPED(buffer_free) struct buffer other = { 0 };
    const struct symbol *symbol = name_collisions_find_plain(
        &copies->name_collisions, &copies->symbols, linkage_name, &other);
    Dwarf_Die copy;
    if (symbol && function_at(index, symbol->start, &copy) && die_local_definition(&other, &copy) &&
        other.size == out->size - start && memcmp(other.data, out->data + start, other.size) == 0)
        out->size = start;
    out->failed |= other.failed;
    return true;
}

void out_of_line_free(struct out_of_line *copies)
{
    name_collisions_free(&copies->name_collisions);
    elf_file_close(&copies->file);
    vec_free(&copies->symbols);
    map_free(&copies->symbol_by_declaration);
}
