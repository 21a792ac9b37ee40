#include "tests/unit/core/fixture.h"

#include "core/base/io.h"
#include "server/history/history.h"

#include <ftw.h>
#include <glob.h>

#define DAY_ONE (20000 * NS_PER_DAY)

struct bench {
    char folder[32];
    struct store *store;
    struct history *history;
    struct error err;
};

static int open_bench(void **state)
{
    struct bench *b = *state = calloc(1, sizeof *b);
    snprintf(b->folder, sizeof b->folder, "/tmp/hearth-history-XXXXXX");
    assert_non_null(mkdtemp(b->folder));
    b->store = store_open(&(struct store_options){ b->folder, true }, &b->err);
    assert_non_null(b->store);
    b->history = history_open(b->store, -1, &default_history_options, &b->err);
    return !b->history;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
    return remove(path);
}

static int close_bench(void **state)
{
    SCOPED(free_pointer) struct bench *b = *state;
    history_close(b->history);
    store_close(b->store);
    return nftw(b->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Ten seconds without sample times, as a pprof file has. Returns whether it was new. */
static bool add(struct bench *b, const char *event, int64_t weight, int64_t second,
                const char *lines)
{
    FIXTURE(profile, 0);
    name_event(&profile, event, strchr(event, '/') + 1);
    add_sample(&profile, 0, stack_of(&profile, "main"), weight);
    SCOPED(label_pairs_free) struct label_pairs labels = { 0 };
    int64_t start = DAY_ONE + second * NS_PER_SECOND;
    bool existed;
    assert_true(label_pairs_parse(&labels, lines, &b->err));
    assert_true(history_add_profile(b->history, profile.profile, &labels,
                                    (struct period){ start, start + 10 * NS_PER_SECOND }, &existed,
                                    &b->err));
    return !existed;
}

static struct history_query seconds(int64_t from, int64_t to)
{
    return (
        struct history_query){ { DAY_ONE + from * NS_PER_SECOND, DAY_ONE + to * NS_PER_SECOND } };
}

static int64_t total_of(struct bench *b, struct history_query query, enum merge_detail detail)
{
    struct history_merge merge;
    assert_true(history_merge(b->history, &query, detail, &merge, &b->err));
    SCOPED(profile_release) struct profile *profile = merge.profile;
    int64_t total = 0;
    for (size_t row = 0; row < profile->events.items[0].samples.rows; row++)
        total += profile->events.items[0].samples.weight[row];
    return total;
}

static int64_t merged_total(struct bench *b, int64_t from, int64_t to, enum merge_detail detail)
{
    return total_of(b, seconds(from, to), detail);
}

static void assert_chart(struct bench *b, const char *event, uint32_t bins, const char *total)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink sink = sink_to_memory(&text);
    struct history_query query = seconds(0, 180);
    struct chart_options options = { .event = event, .max_bins = bins, .max_lines = 1 };
    assert_true(history_write_series(b->history, &query, &options,
                                     &(struct json_writer){ .sink = &sink }, &b->err));
    assert_true(sink_finish(&sink, &b->err));
    assert_contains(buffer_text(&text), total);
}

static void a_profile_without_times_counts_once_where_it_starts(void **state)
{
    struct bench *b = *state;
    assert_true(add(b, "cpu/nanoseconds", 1000, 55, "service=api"));
    assert_false(add(b, "cpu/nanoseconds", 1000, 55, "service=api"));
    assert_true(add(b, "cpu/nanoseconds", 1000, 55, "service=db"));
    for (int pass = 0; pass < 2; pass++) {
        for (enum merge_detail detail = DETAIL_SAMPLES; detail <= DETAIL_STACKS; detail++) {
            assert_int_equal(merged_total(b, 0, 60, detail), 2000);
            assert_int_equal(merged_total(b, 55, 56, detail), 2000);
            assert_int_equal(merged_total(b, 56, 3600, detail), 0);
        }
        assert_chart(b, NULL, 3, "\"total\":[1000,1000,null]");
        assert_true(history_catch_up(b->history, &b->err));
    }
}

static void snapshots_add_up_across_senders_and_not_over_time(void **state)
{
    struct bench *b = *state;
    add(b, "inuse_space/bytes", 100, 0, "pod=a");
    add(b, "inuse_space/bytes", 300, 30, "pod=a");
    add(b, "inuse_space/bytes", 5, 10, "pod=b");
    add(b, "inuse_space/bytes", 700, 130, "pod=a");
    for (int pass = 0; pass < 2; pass++) {
        for (enum merge_detail detail = DETAIL_SAMPLES; detail <= DETAIL_STACKS; detail++) {
            assert_int_equal(merged_total(b, 0, 60, detail), 305);
            assert_int_equal(merged_total(b, 0, 86400, detail), 705);
        }
        assert_chart(b, "inuse_space/bytes", 400, "\"total\":[205,null,700]");
        assert_true(history_catch_up(b->history, &b->err));
    }
}

static void a_version_keeps_its_last_snapshot_through_roll_ups(void **state)
{
    struct bench *b = *state;
    add(b, "inuse_space/bytes", 100, 0, "pod=a\nversion=v1");
    add(b, "inuse_space/bytes", 200, 70, "pod=a\nversion=v1");
    add(b, "inuse_space/bytes", 900, 90, "pod=a\nversion=v2");
    SCOPED(label_pairs_free) struct label_pairs v1 = { 0 };
    assert_true(label_pairs_add(&v1, "version", "v1"));
    struct history_query query = seconds(0, 86400);
    query.filter = v1;
    for (int pass = 0; pass < 2; pass++) {
        for (enum merge_detail detail = DETAIL_SAMPLES; detail <= DETAIL_STACKS; detail++) {
            assert_int_equal(total_of(b, query, detail), 200);
            assert_int_equal(merged_total(b, 0, 86400, detail), 900);
        }
        assert_true(history_catch_up(b->history, &b->err));
    }
}

static void reopen(struct bench *b, uint64_t merge_memory)
{
    struct history_options options = default_history_options;
    options.merge_memory = merge_memory;
    history_close(b->history);
    b->history = history_open(b->store, -1, &options, &b->err);
    assert_non_null(b->history);
}

/* It has 1,000 samples of weight 1, in functions that no other second's has. */
static void add_new_functions(struct bench *b, int second)
{
    FIXTURE(profile, 0);
    for (int i = 0; i < 1000; i++) {
        char name[256];
        snprintf(name, sizeof name, "f%d_%0200d", second, i);
        add_sample(&profile, 0, stack_of(&profile, name), 1);
    }
    int64_t start = DAY_ONE + second * NS_PER_SECOND;
    bool existed;
    assert_true(history_add_profile(b->history, profile.profile, &(struct label_pairs){ 0 },
                                    (struct period){ start, start + NS_PER_SECOND }, &existed,
                                    &b->err));
}

static void assert_files_fit(struct bench *b, size_t memory)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s/history/*.hearth", b->folder);
    SCOPED(globfree) glob_t files = { 0 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        assert_true(read_file(&bytes, "%s", files.gl_pathv[i]));
        SCOPED(profile_release) struct profile *profile = history_decode(&bytes, &b->err);
        assert_non_null(profile);
        assert_in_range(profile_memory(profile), 0, memory);
    }
}

static void a_roll_up_too_large_for_memory_is_divided_and_still_adds_up(void **state)
{
    enum { MEMORY = 3 << 19, SEGMENTS = 8, LATE = 3 };
    struct bench *b = *state;
    reopen(b, MEMORY);
    for (int second = 0; second < SEGMENTS; second++) {
        add_new_functions(b, second);
        if (second == SEGMENTS - LATE - 1 || second == SEGMENTS - 1)
            assert_true(history_catch_up(b->history, &b->err));
    }
    assert_int_equal(history_count(b->history).pending, 0);
    assert_files_fit(b, MEMORY);
    reopen(b, default_history_options.merge_memory);
    for (enum merge_detail detail = DETAIL_HOSTS; detail <= DETAIL_STACKS; detail++) {
        assert_int_equal(merged_total(b, 0, 60, detail), SEGMENTS * 1000);
        assert_int_equal(merged_total(b, -14 * 86400, 14 * 86400, detail), SEGMENTS * 1000);
    }
    assert_chart(b, NULL, 3, "\"total\":[8000,null,null]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_profile_without_times_counts_once_where_it_starts,
                                        open_bench, close_bench),
        cmocka_unit_test_setup_teardown(snapshots_add_up_across_senders_and_not_over_time,
                                        open_bench, close_bench),
        cmocka_unit_test_setup_teardown(a_version_keeps_its_last_snapshot_through_roll_ups,
                                        open_bench, close_bench),
        cmocka_unit_test_setup_teardown(a_roll_up_too_large_for_memory_is_divided_and_still_adds_up,
                                        open_bench, close_bench),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
