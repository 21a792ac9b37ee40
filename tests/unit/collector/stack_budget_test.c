#include "tests/unit/unit.h"

#include "collector/sources/perf/stack_budget.h"

enum { RATE = 25000, SECONDS = 10 };

/* Returns the number of stacks taken at this many switches per millisecond. */
static uint64_t taken_of(uint64_t switches)
{
    struct stack_budget budget = { 0 };
    uint64_t taken = 0;
    for (int64_t ms = 1; ms <= SECONDS * INT64_C(1000); ms++) {
        taken += budget.is_spent ? 0 : switches;
        stack_budget_update(&budget, taken, RATE, NS_PER_SECOND + ms * NS_PER_MS);
    }
    return taken;
}

TEST(stacks_are_complete_up_to_the_rate_and_sampled_far_above_it)
{
    assert_int_equal(taken_of(RATE / 1000), RATE * SECONDS);
    assert_in_range(taken_of(RATE / 1000 + 2), RATE * SECONDS * 8 / 10, RATE * SECONDS);
    assert_in_range(taken_of(RATE / 100), RATE * SECONDS / 4, RATE * SECONDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_are_complete_up_to_the_rate_and_sampled_far_above_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
