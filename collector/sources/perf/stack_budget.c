#include "collector/sources/perf/stack_budget.h"

/* A burst may get this far ahead of the rate. */
static const int64_t credit_ns = 200 * NS_PER_MS;
static const int64_t min_repaid_ns = 5 * NS_PER_MS;
/* Far above the rate, the stacks are only a sample anyway, and a smaller sample is as good. */
enum { RECOVERY_SLOWDOWN = 3 };

bool stack_budget_update(struct stack_budget *budget, uint64_t taken, uint64_t rate, int64_t now)
{
    uint64_t cost = (taken - budget->counted) * NS_PER_SECOND / rate;
    if (budget->is_spent)
        budget->paid_at += (now - budget->updated_at) / RECOVERY_SLOWDOWN * (RECOVERY_SLOWDOWN - 1);
    budget->counted = taken;
    budget->updated_at = now;
    budget->paid_at = MAX(budget->paid_at + (int64_t)cost, now);
    bool was_spent = budget->is_spent;
    budget->is_spent = budget->paid_at - now > credit_ns - (was_spent ? min_repaid_ns : 0);
    return budget->is_spent != was_spent;
}
