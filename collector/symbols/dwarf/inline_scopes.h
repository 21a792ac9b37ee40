/* Indexes of the DWARF entries that cover code, built as addresses are asked for. libdw's own
 * lookups need .debug_aranges, which clang does not write, and walk a whole unit on every call. */
#pragma once

#include "core/base/vec.h"

#include <elfutils/libdw.h>

enum { NO_SCOPE = UINT32_MAX };

struct scope_range {
    uint64_t start, end;
    uint32_t scope;
};

/* The ranges of the scopes one level below a scope: the units of a file, the functions of a unit,
 * or the inlined calls of a function or of an inlined call. */
typedef VEC(struct scope_range) scope_ranges;

struct scope {
    Dwarf_Die die;
    uint32_t parent;
    bool indexed;
    scope_ranges children;
};

/* Start from { .dwarf = dwarf, .fd = its file }. */
struct scope_index {
    Dwarf *dwarf;
    int fd;
    VEC(struct scope) scopes;
    scope_ranges units;
    bool indexed;
    const char *problem; /* what was found wrong, as a phrase; or NULL */
};

/* Returns the innermost scope at an address, or NO_SCOPE. Its parents are the inlined calls, then
 * the function, and last the unit. */
uint32_t scope_index_find(struct scope_index *index, uint64_t address);
void scope_index_free(struct scope_index *index);
