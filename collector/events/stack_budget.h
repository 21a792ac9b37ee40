/* The stack at a switch costs the program more than the switch itself, so each CPU has a budget of
 * them. One that has spent it takes none for some milliseconds. */
#pragma once

#include "core/base/macros.h"

enum { USUAL_WAIT_STACK_RATE = 25000 };

/* Zero-initialised means unspent. */
struct stack_budget {
    uint64_t counted; /* stacks so far */
    int64_t paid_at;  /* when the rate will have made up for them */
    int64_t updated_at;
    bool is_spent;
};

/* Takes the stacks that the CPU has taken in all, and the rate that is allowed, a second. Gives
 * whether `is_spent` has changed. */
bool stack_budget_update(struct stack_budget *budget, uint64_t taken, uint64_t rate, int64_t now);
