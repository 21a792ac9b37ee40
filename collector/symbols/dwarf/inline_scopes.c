#include "collector/symbols/dwarf/inline_scopes.h"

#include "collector/symbols/dwarf/dwarf_files.h"
#include "core/base/map.h"

#include <dwarf.h>

enum { MAX_NESTING = 256 };

/* The linker leaves the entries of code that it removed at address 0 or 1. */
static bool is_linked_code(uint64_t start, uint64_t end)
{
    return start > 1 && start < end;
}

static void add_scope(struct scope_index *index, scope_ranges *siblings, Dwarf_Die *die,
                      uint32_t parent)
{
    uint32_t scope = (uint32_t)index->scopes.count;
    size_t before = siblings->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (is_linked_code(start, end) &&
            !vec_push(siblings, (struct scope_range){ start, end, scope }))
            break;
    }
    if (siblings->count > before && !vec_push(&index->scopes, (struct scope){ *die, parent }))
        siblings->count = before;
}

/* Functions may sit in namespaces, types and other functions, and inlined calls in blocks. */
static bool may_contain(int tag, int wanted)
{
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return true;
    return wanted == DW_TAG_subprogram &&
           (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type);
}

static void collect(struct scope_index *index, scope_ranges *found, Dwarf_Die *within, int wanted,
                    uint32_t parent, unsigned depth)
{
    Dwarf_Die child;
    int ended = dwarf_child(within, &child);
    for (; ended == 0; ended = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == wanted && !dwarf_hasattr(&child, DW_AT_declaration))
            add_scope(index, found, &child, parent);
        if (may_contain(tag, wanted) && depth < MAX_NESTING)
            collect(index, found, &child, wanted, parent, depth + 1);
    }
    if (ended < 0)
        index->problem = CORRUPT_DWARF;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct scope_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->scope, a->scope);
}

/* Reading a unit's own ranges means parsing its abbreviations, so .debug_aranges goes first. */
static void index_listed_units(struct scope_index *index, struct map *scope_by_offset)
{
    Dwarf_Aranges *list;
    size_t count;
    if (dwarf_getaranges(index->dwarf, &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off offset;
        struct scope unit = { .parent = NO_SCOPE };
        if (dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &offset) != 0 ||
            !is_linked_code(start, start + size) || !dwarf_offdie(index->dwarf, offset, &unit.die))
            continue;
        uint32_t scope = map_get(scope_by_offset, offset);
        if (scope == MAP_ABSENT) {
            scope = (uint32_t)index->scopes.count;
            if (!vec_push(&index->scopes, unit) || !map_put(scope_by_offset, offset, scope))
                return;
        }
        if (!vec_push(&index->units, (struct scope_range){ start, start + size, scope }))
            return;
    }
}

static void index_units(struct scope_index *index)
{
    SCOPED(map_free) struct map listed = { 0 };
    index_listed_units(index, &listed);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    uint8_t type;
    int ended;
    while ((ended = dwarf_get_units(index->dwarf, unit, &unit, NULL, &type, &die, NULL)) == 0) {
        if (type == DW_UT_partial || map_get(&listed, dwarf_dieoffset(&die)) != MAP_ABSENT)
            continue;
        if (dwarf_tag(&die) == DW_TAG_invalid)
            index->problem = CORRUPT_DWARF;
        else if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_scope(index, &index->units, &die, NO_SCOPE);
    }
    if (ended < 0 || !unit)
        index->problem = CORRUPT_DWARF;
    vec_sort(&index->units, compare_ranges);
    index->indexed = true;
}

/* With split DWARF, a unit has only its ranges and lines, and its functions are elsewhere. */
static void follow_skeleton(struct scope_index *index, Dwarf_Die *unit)
{
    uint8_t type = 0;
    Dwarf_Die split;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    if (type != DW_UT_skeleton)
        return;
    if (dwarf_split_unit(index->fd, unit, &split))
        *unit = split;
    else if (!index->problem)
        index->problem = "its .dwo files are missing or stale (a .dwp package needs libdw 0.191)";
}

static void index_children(struct scope_index *index, uint32_t scope)
{
    Dwarf_Die die = index->scopes.items[scope].die;
    bool is_unit = index->scopes.items[scope].parent == NO_SCOPE;
    if (is_unit)
        follow_skeleton(index, &die);
    scope_ranges found = { 0 };
    collect(index, &found, &die, is_unit ? DW_TAG_subprogram : DW_TAG_inlined_subroutine, scope, 0);
    vec_sort(&found, compare_ranges);
    index->scopes.items[scope].children = found;
    index->scopes.items[scope].indexed = true;
}

static uint32_t find_range(const scope_ranges *ranges, uint64_t address)
{
    enum { OVERLAP = 8 }; /* units can overlap where the linker merged their functions */
    size_t above = vec_upper_bound(ranges, start, address);
    for (size_t back = 1; ranges->items && back <= MIN(above, OVERLAP); back++)
        if (address < ranges->items[above - back].end)
            return ranges->items[above - back].scope;
    return NO_SCOPE;
}

uint32_t scope_index_find(struct scope_index *index, uint64_t address)
{
    if (!index->indexed)
        index_units(index);
    uint32_t innermost = NO_SCOPE;
    for (uint32_t scope = find_range(&index->units, address); scope != NO_SCOPE;
         scope = find_range(&index->scopes.items[scope].children, address)) {
        if (!index->scopes.items[scope].indexed)
            index_children(index, scope);
        innermost = scope;
    }
    return innermost;
}

void scope_index_free(struct scope_index *index)
{
    vec_each(scope, &index->scopes)
        vec_free(&scope->children);
    vec_free(&index->scopes);
    vec_free(&index->units);
}
