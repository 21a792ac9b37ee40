#include "core/query/select/time_range.h"
#include "tests/unit/core/fixture.h"

#include <time.h>

#define MS NS_PER_MS
#define OPEN TIME_RANGE_OPEN_END

/* 2026-03-01T23:59:50Z */
static const int64_t START_UNIX_SECONDS = 1772409590;

static struct builder recording(int64_t origin_ms, int64_t length_ms, bool has_date)
{
    struct builder b = fixture_new(SAMPLE_TIME);
    builder_sample(&b, 0, &(struct sample){ .weight = 1, .time = length_ms * MS });
    builder_fact_number(&b, FACT_START_MONOTONIC_NS, origin_ms * MS);
    if (has_date)
        builder_fact_number(&b, FACT_START_UNIX_NS, START_UNIX_SECONDS * NS_PER_SECOND);
    return b;
}

static void use_zone(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static void assert_range(const struct builder *b, const char *text, int64_t from, int64_t to)
{
    struct error err = { 0 };
    struct time_range range = { 0 };
    if (!time_range_resolve(&range, "time", text, b->profile, &err))
        fail_msg("%s: %s", text, err.text);
    if (range.from != from || range.to != to)
        fail_msg("%s is %lld to %lld", text, (long long)range.from, (long long)range.to);
}

static void assert_rejected(const struct builder *b, const char *text, const char *cause)
{
    struct error err = { 0 };
    struct time_range range;
    if (time_range_resolve(&range, "time", text, b->profile, &err))
        fail_msg("%s was accepted", text);
    assert_contains(err.text, cause);
}

TEST(seconds_timestamps_and_slices)
{
    SCOPED(fixture_free) struct builder b = recording(1055200, 20000, false);
    assert_range(&b, "2,3.5", 2000 * MS, 3500 * MS);
    assert_range(&b, " .5, 1e1 ", 500 * MS, 10000 * MS);
    assert_range(&b, "2,", 2000 * MS, OPEN);
    assert_range(&b, ",2", 0, 2000 * MS);
    assert_range(&b, "@1056,@1057.2", 800 * MS, 2000 * MS + 1);
    assert_range(&b, "@1056,@1056", 800 * MS, 800 * MS + 1);
    assert_range(&b, "1,@1057.2", 1000 * MS, 2000 * MS + 1);
    assert_range(&b, "@1056,3", 800 * MS, 3000 * MS);
    assert_range(&b, "@1,@2", 0, 0);
    assert_range(&b, "10%/2", 2000 * MS, 4000 * MS);
    assert_range(&b, "20%-35%", 4000 * MS, 7000 * MS);
    assert_range(&b, "50%/2", 10000 * MS, 20000 * MS + 1);
}

TEST(a_timestamp_keeps_its_nanoseconds_after_years)
{
    SCOPED(fixture_free) struct builder b = recording(99999999000, 1000, false);
    assert_range(&b, "@99999999.000000001,@99999999.000000003", 1, 4);
}

TEST(bare_numbers_are_timestamps_only_past_the_end_and_among_them)
{
    SCOPED(fixture_free) struct builder b = recording(1055200, 20000, false);
    assert_range(&b, "1056,1057.2", 800 * MS, 2000 * MS + 1);
    assert_range(&b, "1056,", 800 * MS, OPEN);
    assert_range(&b, ",1056", 0, 800 * MS + 1);
    assert_range(&b, "1000,1056", 0, 800 * MS + 1);
    assert_range(&b, "1055,1076", 0, 20800 * MS + 1);
    assert_range(&b, "@1056,1057.2", 800 * MS, 2000 * MS + 1);
    assert_range(&b, "0,1056", 0, 1056000 * MS);
    assert_range(&b, "30,", 30000 * MS, OPEN);
    assert_range(&b, "30,9999", 30000 * MS, 9999000 * MS);

    SCOPED(fixture_free) struct builder soon_after_boot = recording(5000, 10000, false);
    assert_range(&soon_after_boot, "6,12", 6000 * MS, 12000 * MS);
    assert_range(&soon_after_boot, ",12", 0, 12000 * MS);
    assert_range(&soon_after_boot, "11,12", 6000 * MS, 7000 * MS + 1);
}

TEST(times_of_day_are_local_and_may_pass_midnight)
{
    SCOPED(fixture_free) struct builder b = recording(0, 200000, true);
    use_zone("UTC");
    assert_range(&b, "23:59:55,00:01", 5000 * MS, 70000 * MS);
    assert_range(&b, "23:00,0:00:00.5", 0, 10500 * MS);
    assert_range(&b, "00:02,", 130000 * MS, OPEN);
    assert_rejected(&b, "00:02,00:01", "FROM before TO");
    use_zone("EET-2");
    assert_range(&b, "02:00,02:01", 10000 * MS, 70000 * MS);
    assert_range(&b, "2026-03-02 02:00,2026-03-02T02:01:00", 10000 * MS, 70000 * MS);
    assert_range(&b, "2026-03-02T00:00:00Z,2026-03-01T19:01:00.25-05:00", 10000 * MS, 70250 * MS);
    assert_range(&b, "2026-03-02t05:30:00+05:30,2026-03-02T01:01:00 01:00", 10000 * MS, 70000 * MS);

    SCOPED(fixture_free) struct builder days = recording(0, 3 * INT64_C(86400000), true);
    assert_rejected(&days, "03:12,03:13", "add the date");
    SCOPED(fixture_free) struct builder undated = recording(0, 1000, false);
    assert_rejected(&undated, "03:12,03:13", "does not say when it was recorded");
}

TEST(other_text_is_rejected_with_the_grammar)
{
    SCOPED(fixture_free) struct builder b = recording(0, 1000, true);
    const char *wrong[] = { "2",      "1,2,3",   "-1,2",   "nan,1",       "0,inf",
                            "@,@",    "1-2",     "10%/0",  "10%/11",      "30%-20%",
                            "24:00,", "1:2:61,", "2,3 pm", "2026-03-01,", "2026-02-30T01:00Z," };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_rejected(&b, wrong[i], "time takes FROM,TO, as in 2,3.5");
    assert_rejected(&b, "3,1", "FROM before TO");
    assert_rejected(&b, "1,1", "FROM before TO");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seconds_timestamps_and_slices),
        cmocka_unit_test(a_timestamp_keeps_its_nanoseconds_after_years),
        cmocka_unit_test(bare_numbers_are_timestamps_only_past_the_end_and_among_them),
        cmocka_unit_test(times_of_day_are_local_and_may_pass_midnight),
        cmocka_unit_test(other_text_is_rejected_with_the_grammar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
