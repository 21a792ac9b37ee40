/* A rate limiter for wait stacks. Copying a stack costs the program more than the switch itself, so
 * each CPU has a budget. A CPU that has spent its budget takes no stacks for some milliseconds. */
#pragma once

#include "core/base/macros.h"

enum { DEFAULT_WAIT_STACK_RATE = 25000 };

/* A zeroed struct is an unspent budget. */
struct stack_budget {
    uint64_t counted; /* stacks so far */
    int64_t paid_at;  /* when the allowed rate will have caught up with them */
    int64_t updated_at;
    bool is_spent;
};

/* `taken` is the total number of stacks that the CPU has taken, and `rate` is the number allowed
 * per second. Returns true if `is_spent` has changed. */
bool stack_budget_update(struct stack_budget *budget, uint64_t taken, uint64_t rate, int64_t now);
