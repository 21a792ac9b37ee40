/* Unwind rules from Go's own table, and for the places where its runtime changes stacks. */
#pragma once

#include "collector/symbols/go_table.h"
#include "collector/unwind/rule.h"

const struct rule *go_rule(const struct go_place *place, bool is_return_address,
                           const struct arch *arch, struct interner *pool);

/* Whether the runtime leaves an address in this function on a goroutine's stack, to stand for the
 * frames that are on the system stack. */
bool go_is_placeholder(const struct go_place *place);
