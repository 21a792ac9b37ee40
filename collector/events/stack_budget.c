#include "collector/events/stack_budget.h"

/* A burst may spend this far ahead. */
static const int64_t credit_ns = 200 * NS_PER_MS;
static const int64_t least_repaid_ns = 5 * NS_PER_MS;
/* Far past the rate the stacks are only a sample, and a smaller one serves as well. */
enum { REST_SLOWDOWN = 3 };

bool stack_budget_update(struct stack_budget *budget, uint64_t taken, uint64_t rate, int64_t now)
{
    uint64_t cost = (taken - budget->counted) * NS_PER_SECOND / rate;
    if (budget->is_spent)
        budget->paid_at += (now - budget->updated_at) / REST_SLOWDOWN * (REST_SLOWDOWN - 1);
    budget->counted = taken;
    budget->updated_at = now;
    budget->paid_at = MAX(budget->paid_at + (int64_t)cost, now);
    bool was_spent = budget->is_spent;
    budget->is_spent = budget->paid_at - now > credit_ns - (was_spent ? least_repaid_ns : 0);
    return budget->is_spent != was_spent;
}
