/* Reduces DWARF call frame information, read by libdw, to rules. */
#pragma once

#include "collector/unwind/rule.h"

#include <elfutils/libdw.h>

/* Returns the rule at an ELF virtual address, or NULL if the CFI (which may be NULL) does not cover
 * it. `since` is set to the first address of the range that has this rule. */
const struct rule *cfi_rule(Dwarf_CFI *cfi, uint64_t address, uint64_t *since,
                            const struct arch *arch, struct interner *pool);
