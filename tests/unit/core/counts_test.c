#include "core/query/counts/counts.h"
#include "core/query/counts/spread.h"
#include "tests/unit/unit.h"

#define KNOWN(name, value)          \
    {                               \
        name, COUNT_KNOWN, value, 1 \
    }
#define COUNTS(items) (&(struct counts){ items, COUNT_OF(items), 2e9 })

static void assert_metric(const struct counts *counts, size_t index, double value, const char *unit)
{
    struct metric metric = count_metric(counts, &counts->items[index]);
    assert_non_null(metric.unit);
    assert_string_equal(metric.unit, unit);
    assert_true(fabs(metric.value - value) < 1e-9);
}

TEST(an_event_that_shared_a_counter_is_scaled)
{
    struct count count = count_from_reading("cycles", 3000, 1000, 250);
    assert_true(count.state == COUNT_KNOWN && count.value == 12000 && count.running_share == 0.25);
    assert_true(count_from_reading("cycles", 3000, 1000, 1000).value == 3000);
    assert_int_equal(count_from_reading("cycles", 0, 1000, 0).state, COUNT_NOT_COUNTED);
    assert_int_equal(count_from_reading("cycles", 0, 0, 0).state, COUNT_KNOWN);
}

TEST(each_count_has_perfs_metric)
{
    const struct count items[] = {
        KNOWN("task-clock", 1e9),      KNOWN("cycles", 3e9),
        KNOWN("instructions", 6e9),    KNOWN("branches", 1e9 - 1e6),
        KNOWN("branch-misses", 999e4), KNOWN("stalled-cycles-backend", 15e8),
        KNOWN("LLC-loads", 2000),      KNOWN("LLC-load-misses", 500),
    };
    assert_metric(COUNTS(items), 0, 0.5, "CPUs utilized");
    assert_metric(COUNTS(items), 1, 3, "GHz");
    assert_metric(COUNTS(items), 2, 2, "insn per cycle");
    assert_metric(COUNTS(items), 3, 999, "M/sec");
    assert_metric(COUNTS(items), 4, 1, "of all branches");
    assert_metric(COUNTS(items), 5, 50, "backend cycles idle");
    assert_metric(COUNTS(items), 6, 2, "K/sec");
    assert_metric(COUNTS(items), 7, 25, "of all LL-cache accesses");
}

TEST(a_ratio_needs_a_known_count_of_the_same_scope)
{
    const struct count items[] = {
        KNOWN("cycles:k", 100),        KNOWN("cpu-cycles:pu", 400),
        KNOWN("instructions:u", 200),  KNOWN("cpu_atom/cycles/", 10),
        KNOWN("cpu_core/cycles/", 20), KNOWN("cpu_core/instructions/", 60),
        KNOWN("instructions", 200),    { "cache-references", COUNT_NOT_SUPPORTED },
        KNOWN("cache-misses", 5),      KNOWN("branches", 0),
        KNOWN("branch-misses", 0),
    };
    assert_metric(COUNTS(items), 2, 0.5, "insn per cycle");
    assert_metric(COUNTS(items), 5, 3, "insn per cycle");
    for (size_t i = 6; i < COUNT_OF(items); i++) {
        assert_null(count_metric(COUNTS(items), &items[i]).unit);
        assert_null(count_reading(COUNTS(items), &items[i]).kind);
    }
}

TEST(readings_turn_at_an_ipc_of_1_and_at_5_percent)
{
    static const struct {
        const char *whole, *part;
        double value;
        bool is_poor;
        const char *words;
    } cases[] = {
        { "cycles", "instructions", 990, true,
          "0.99 instructions a cycle: under 1, so the CPU is mostly stalled" },
        { "cycles", "instructions", 999, false, "1.00 instructions a cycle: the CPU is kept busy" },
        { "cache-references", "cache-misses", 51, true, "5.10% of cache references miss: over 5%" },
        { "cache-references", "cache-misses", 50, false, "5.00% of cache" },
        { "branches:u", "branch-misses:u", 200, true,
          "20.00% of branches are mispredicted (branch-misses:u): over 5%" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct count items[] = { KNOWN(cases[i].whole, 1000),
                                       KNOWN(cases[i].part, cases[i].value) };
        struct plain_reading reading = count_reading(COUNTS(items), &items[1]);
        assert_int_equal(reading.is_poor, cases[i].is_poor);
        assert_contains(reading.text, cases[i].words);
    }
}

TEST(the_spread_of_large_close_counts_is_exact)
{
    struct spread spread = { 0 };
    for (int i = 0; i < 3; i++)
        spread_add(&spread, 1e14 + 3 * i);
    assert_true(spread.mean == 1e14 + 3);
    assert_true(fabs(spread_error(&spread) - sqrt(3)) < 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_that_shared_a_counter_is_scaled),
        cmocka_unit_test(each_count_has_perfs_metric),
        cmocka_unit_test(a_ratio_needs_a_known_count_of_the_same_scope),
        cmocka_unit_test(readings_turn_at_an_ipc_of_1_and_at_5_percent),
        cmocka_unit_test(the_spread_of_large_close_counts_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
