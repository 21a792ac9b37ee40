#include "tests/unit/core/fixture.h"

#include "core/query/views/report/report.h"
#include "core/query/views/time/chart.h"
#include "core/query/views/time/heatmap.h"
#include "core/query/views/time/timeline.h"

static answer_function *const time_answers[] = { timeline_reply, chart_reply, heatmap_reply };

/* Adds a sample each millisecond, from `from` up to `to`. Each thread stays on one CPU. */
static void run(struct builder *b, thread_id thread, const char *stack, int64_t from, int64_t to)
{
    struct sample sample = { stack_of(b, stack), NS_PER_MS, .count = 1, .thread = thread };
    sample.cpu = thread % 2;
    for (sample.time = from * NS_PER_MS; sample.time < to * NS_PER_MS; sample.time += NS_PER_MS)
        builder_sample(b, 0, &sample);
}

/* The rows are not in time order. */
static void add_phases(struct builder *b)
{
    thread_id app = thread_of(b, 10, 10, "app"), worker = thread_of(b, 10, 11, "worker");
    run(b, app, "main write sys_write", 60, 80);
    run(b, app, "main parse>Peek", 0, 10);
    run(b, app, "main parse", 10, 30);
    run(b, app, "main write", 30, 40);
    run(b, worker, "start hash", 20, 40);
    run(b, thread_of(b, 20, 20, "tool"), "main", 10, 100);
}

static int64_t number(const json_t *object, const char *key)
{
    assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

static int64_t item(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

static int64_t sum_of(const json_t *array)
{
    int64_t sum = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        sum += item(array, i);
    return sum;
}

static void assert_json(const json_t *value, const char *expected)
{
    SCOPED(free_pointer) char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_string_equal(text, expected);
}

static size_t size_of(const json_t *reply)
{
    return json_dumpb(reply, NULL, 0, JSON_COMPACT);
}

static const json_t *track_at(const json_t *reply, size_t index)
{
    return json_array_get(json_object_get(reply, "tracks"), index);
}

/* Each track as "KIND:NAME:ID=SAMPLES", by the kind's first letter, after a dot if nested. */
static void assert_tracks(const struct builder *b, const char *query, const char *expected)
{
    json_auto_t *reply = ask(timeline_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    const json_t *track;
    for (size_t i = 0; (track = track_at(reply, i)); i++)
        buffer_printf(&text, "%s%s%.1s:%s:%lld=%lld", i ? " " : "",
                      json_is_true(json_object_get(track, "nested")) ? "." : "",
                      json_string_value(json_object_get(track, "kind")),
                      json_string_value(json_object_get(track, "name")),
                      (long long)number(track, "id"), (long long)number(track, "samples"));
    assert_string_equal(buffer_text(&text), expected);
}

static int64_t box_number(const json_t *reply, const char *column, size_t box)
{
    return item(member(reply, "nodes", column), box);
}

/* The boxes at one depth as "NAME:FROM-TO=SAMPLES" in milliseconds, with a ~ if not solid. */
static void assert_row(const struct builder *b, const char *query, int64_t depth,
                       const char *expected)
{
    json_auto_t *reply = ask(chart_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    for (size_t box = 0; box < json_array_size(member(reply, "nodes", "depth")); box++) {
        if (box_number(reply, "depth", box) != depth)
            continue;
        const char *name = json_string_value(json_array_get(
            member(reply, "functions", "name"), (size_t)box_number(reply, "function", box)));
        int64_t start = box_number(reply, "start", box);
        buffer_printf(&text, "%s%s%s:%g-%g=%lld", text.size ? " " : "",
                      box_number(reply, "absent", box) ? "~" : "", name ? name : "",
                      (double)start / 1e6, (double)(start + box_number(reply, "length", box)) / 1e6,
                      (long long)box_number(reply, "samples", box));
    }
    assert_string_equal(buffer_text(&text), expected);
}

TEST(totals_match_the_report_under_every_filter)
{
    static const char *const filters[] = {
        "",         "time=0.015,0.07", "pid=10",      "tid=11,20", "cpu=0", "comm=worker",
        "time=5,6", "tid=99",          "no-inline=1",
    };
    FIXTURE(b, USUAL_COLUMNS);
    add_phases(&b);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        json_auto_t *report = ask(report_reply, &b, filters[i]);
        const json_t *total = json_object_get(report, "total");
        for (size_t view = 0; view < COUNT_OF(time_answers); view++) {
            json_auto_t *reply = ask(time_answers[view], &b, filters[i]);
            assert_true(json_equal(json_object_get(reply, "total"), total));
            assert_json(member(reply, "whole", "samples"), "170");
        }
        json_auto_t *map = ask(heatmap_reply, &b, filters[i]);
        assert_int_equal(sum_of(member(map, "cells", "weight")), number(total, "weight"));
        assert_int_equal(sum_of(member(map, "cells", "samples")), number(total, "samples"));
    }
}

TEST(tracks_are_grouped_ordered_searched_and_paged)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_phases(&b);
    assert_tracks(&b, "", "t:tool:20=90 p:app:10=80 .t:app:10=60 .t:worker:11=20");
    assert_tracks(&b, "order=start", "p:app:10=80 .t:app:10=60 .t:worker:11=20 t:tool:20=90");
    assert_tracks(&b, "tracks=process", "p:tool:20=90 p:app:10=80");
    assert_tracks(&b, "tracks=cpu", "c::0=20 c::1=150");
    assert_tracks(&b, "pid=10", "t:app:10=60 t:worker:11=20");
    assert_tracks(&b, "window=0.05,0.07", "t:tool:20=20 t:app:10=10");
    assert_tracks(&b, "search=work", "p:app:10=80 .t:worker:11=20");
    assert_tracks(&b, "search=20", "t:tool:20=90");
    assert_tracks(&b, "offset=2&limit=1", ".t:app:10=60");
    assert_tracks(&b, "offset=99&limit=1", ".t:worker:11=20");
    run(&b, thread_of(&b, 10, 11, "renamed"), "start", 90, 95);
    assert_tracks(&b, "tid=11", "t:renamed:11=25");
}

TEST(a_level_is_cpu_use_by_kind_of_code)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_phases(&b);
    json_auto_t *reply = ask(timeline_reply, &b, "bins=5");
    assert_int_equal(number(reply, "bin_ns"), 20 * NS_PER_MS);
    assert_json(member(reply, "all", "user"), "[1500,3000,1000,1000,1000]");
    assert_json(json_object_get(track_at(reply, 1), "user"), "[1000,2000]");
    assert_json(json_object_get(track_at(reply, 2), "user"), "[1000,1000]");
    assert_json(json_object_get(track_at(reply, 2), "kernel"), "[0,0,0,1000]");
    vec_each(module, &b.profile->modules)
        module->kind = module->kind == MODULE_USER ? MODULE_JIT : module->kind;
    json_auto_t *compiled = ask(timeline_reply, &b, "bins=5&tid=11");
    assert_json(json_object_get(compiled, "all"),
                "{\"user\":[],\"kernel\":[],\"jit\":[0,1000],\"idle\":[]}");
}

TEST(the_idle_task_is_not_cpu_use)
{
    FIXTURE(b, USUAL_COLUMNS);
    run(&b, thread_of(&b, 0, 0, "swapper"), "sys_idle", 0, 30);
    run(&b, thread_of(&b, 5, 5, "app"), "main", 30, 40);
    json_auto_t *reply = ask(timeline_reply, &b, "bins=2");
    assert_json(member(reply, "all", "idle"), "[1000,500]");
    assert_json(member(reply, "all", "kernel"), "[]");
    assert_tracks(&b, "", "t:app:5=10 t:swapper:0=30");
    assert_row(&b, "", 1, "main:30-40=10");
    json_auto_t *map = ask(heatmap_reply, &b, "");
    assert_int_equal(sum_of(member(map, "cells", "samples")), 40);
    assert_int_equal(sum_of(member(map, "cells", "level")) * number(map, "cell_ns"),
                     10 * NS_PER_SECOND);
}

TEST(a_busy_thread_is_level_at_any_zoom)
{
    static const char *const queries[] = { "bins=700", "bins=333", "bins=2000&window=0.1003,0.13" };
    FIXTURE(b, USUAL_COLUMNS);
    struct sample sample = { stack_of(&b, "main"), NS_PER_MS, .count = 1 };
    for (int64_t i = 0; i < 2000; i++) {
        sample.time = i * NS_PER_MS + i * 7919 % 40000;
        builder_sample(&b, 0, &sample);
    }
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        json_auto_t *reply = ask(timeline_reply, &b, queries[i]);
        const json_t *levels = member(reply, "all", "user");
        assert_true(json_array_size(levels) >= 15);
        for (size_t bin = 0; bin + 2 < json_array_size(levels); bin++)
            assert_in_range(item(levels, bin), 975, 1025);
    }
}

TEST(other_events_share_the_scale_of_the_busiest_track)
{
    FIXTURE(b, USUAL_COLUMNS);
    b.profile->events.items[0].unit = builder_string(&b, UNIT_COUNT);
    run(&b, thread_of(&b, 1, 1, "fast"), "main", 0, 20);
    thread_id slow = thread_of(&b, 2, 2, "slow");
    run(&b, slow, "main", 0, 5);
    json_auto_t *reply = ask(timeline_reply, &b, "bins=2&offset=1");
    assert_json(json_object_get(reply, "clock"), "false");
    assert_int_equal(number(reply, "unit_weight"), 10 * NS_PER_MS);
    assert_json(json_object_get(track_at(reply, 0), "user"), "[500]");
}

TEST(five_thousand_threads_come_a_page_at_a_time)
{
    FIXTURE(b, USUAL_COLUMNS);
    for (uint32_t tid = 1; tid <= 5000; tid++)
        run(&b, thread_of(&b, 1, tid, "pool"), "main", tid, tid + 1);
    json_auto_t *reply = ask(timeline_reply, &b, "offset=4980");
    assert_int_equal(number(reply, "track_count"), 5000);
    assert_int_equal(number(track_at(reply, 19), "id"), 5000);
    assert_true(size_of(reply) < 30000);
    json_auto_t *chart = ask(chart_reply, &b, "thread=4999");
    assert_int_equal(number(chart, "thread_count"), 5000);
    assert_true(size_of(chart) < 30000);
    assert_row(&b, "thread=4999", 1, "main:4999-5000=1");
}

TEST(a_chart_is_in_time_order_and_keeps_gaps)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_phases(&b);
    assert_row(&b, "", 1, "main:10-100=90");
    assert_row(&b, "thread=77&pid=10", 0, ":0-40=40 :60-80=20");
    assert_row(&b, "thread=10", 1, "main:0-40=40 main:60-80=20");
    assert_row(&b, "thread=10", 2, "parse:0-30=30 write:30-40=10 write:60-80=20");
    assert_row(&b, "thread=10", 3, "Peek:0-10=10 sys_write:60-80=20");
    assert_row(&b, "thread=10&no-inline=1", 3, "sys_write:60-80=20");
    assert_row(&b, "thread=10&time=0.025,0.035", 2, "parse:25-30=5 write:30-35=5");
    assert_row(&b, "thread=10&depth=2&depths=1", 1, "");
    assert_row(&b, "thread=10&depth=2&depths=1", 3, "");
}

TEST(a_box_has_its_whole_extent_at_any_zoom)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_phases(&b);
    assert_row(&b, "thread=10&window=0.0051,0.0052", 1, "main:0-40=40");
    assert_row(&b, "thread=10&window=0.0051,0.0052", 2, "parse:0-30=30");
    assert_row(&b, "thread=10&window=0.045,0.055", 1, "");
    assert_row(&b, "thread=10&width=60", 2, "parse:0-30=30 write:30-40=10 write:60-80=20");
    assert_row(&b, "thread=10&width=19", 2, "parse:0-30=30 ~write:30-80=30");
}

TEST(calls_too_short_to_draw_are_marked_and_can_be_found)
{
    FIXTURE(b, USUAL_COLUMNS);
    thread_id app = thread_of(&b, 1, 1, "app");
    for (int64_t at = 0; at < 1000; at += 5) {
        run(&b, app, at % 10 ? "main often a" : "main often b", at, at + 3);
        run(&b, app, at == 500 ? "main rare" : "main seldom", at + 3, at + 4);
    }
    assert_row(&b, "width=10&window=0,0.8", 1, "~main:0-799=640");
    assert_row(&b, "width=10&window=0,0.8", 2, "~often:0-798=480");
    assert_row(&b, "width=10&window=0,0.8", 3, "~:0-798=0");
    assert_row(&b, "window=0.5,0.506", 2, "often:500-503=3 rare:503-504=1 often:505-508=3");
    json_auto_t *reply = ask(chart_reply, &b, "width=10&search=rare");
    assert_json(json_object_get(reply, "marks"), "[[503000000,504000000]]");
    assert_json(member(reply, "search", "samples"), "1");
}

/* Stacks and gaps of all lengths, from a fixed sequence. */
static void add_irregular_samples(struct builder *b)
{
    static const char *const stacks[] = { "a", "a b", "a b c", "a b d", "a e", "f g" };
    for (uint64_t at = 0, step = 0; at < 3000; step++) {
        uint64_t dice = hash_mix(step, 1), length = 1 + (dice >> 8) % (dice % 7 ? 3 : 60);
        if ((dice >> 24) % 9)
            run(b, 0, stacks[(dice >> 32) % COUNT_OF(stacks)], (int64_t)at, (int64_t)(at + length));
        at += length;
    }
}

static int64_t samples_in_box(const struct builder *b, const json_t *reply, size_t box)
{
    const struct profile *p = b->profile;
    const struct samples *samples = &p->events.items[0].samples;
    const char *name = json_string_value(json_array_get(
        member(reply, "functions", "name"), (size_t)box_number(reply, "function", box)));
    int64_t start = box_number(reply, "start", box), count = 0;
    for (size_t row = 0; row < samples->rows; row++) {
        if (samples->time[row] < start ||
            samples->time[row] >= start + box_number(reply, "length", box))
            continue;
        bool has_call = !name;
        for (stack_id at = samples->stack[row]; at && name; at = p->stacks.items[at].caller) {
            function_id id =
                p->frames.items[p->locations.items[p->stacks.items[at].location].frame].function;
            has_call |= strcmp(profile_string(p, p->functions.items[id].name), name) == 0;
        }
        count += has_call;
    }
    return count;
}

TEST(boxes_never_overlap_and_count_what_is_in_them)
{
    static const char *const queries[] = { "width=8000", "width=700", "width=90", "width=7",
                                           "width=50&window=1.0005,2.2" };
    FIXTURE(b, SAMPLE_TIME);
    add_irregular_samples(&b);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        json_auto_t *reply = ask(chart_reply, &b, queries[i]);
        size_t count = json_array_size(member(reply, "nodes", "depth"));
        int64_t ends[5] = { 0 };
        assert_true(count > 3);
        for (size_t box = 0; box < count; box++) {
            int64_t depth = box_number(reply, "depth", box),
                    length = box_number(reply, "length", box);
            int64_t samples = box_number(reply, "samples", box);
            assert_true(box_number(reply, "start", box) >= ends[depth]);
            ends[depth] = box_number(reply, "start", box) + length;
            assert_int_equal(length - box_number(reply, "absent", box), samples * NS_PER_MS);
            if (depth == 0 || box_number(reply, "function", box) >= 0)
                assert_int_equal(samples, samples_in_box(&b, reply, box));
        }
    }
}

TEST(a_deep_stack_is_paged_by_depth)
{
    FIXTURE(b, USUAL_COLUMNS);
    stack_id stack = 0;
    for (int depth = 0; depth < 30000; depth++)
        stack = call(&b, stack, "descend");
    add_sample(&b, thread_of(&b, 1, 1, "app"), call(&b, stack, "bottom"), NS_PER_MS);
    json_auto_t *reply = ask(chart_reply, &b, "");
    assert_int_equal(number(reply, "deepest"), 30001);
    assert_int_equal(json_array_size(member(reply, "nodes", "depth")), 64);
    assert_row(&b, "depth=29990", 30001, "bottom:0-1=1");
}

TEST(heatmap_columns_suit_the_duration)
{
    static const struct {
        int64_t duration_ms;
        const char *query;
        int64_t column_ms, rows;
    } cases[] = {
        { 200, "", 20, 10 },
        { 3000, "", 200, 50 },
        { 10000, "", 1000, 50 },
        { 120000, "", 1000, 50 },
        { 10800000, "", 120000, 50 },
        { 10800000, "window=600,660", 1000, 50 },
        { 200, "window=0.1,0.1001", 5, 5 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FIXTURE(b, USUAL_COLUMNS);
        run(&b, 0, "main", cases[i].duration_ms - 1, cases[i].duration_ms);
        json_auto_t *reply = ask(heatmap_reply, &b, cases[i].query);
        assert_int_equal(number(reply, "rows"), cases[i].rows);
        assert_int_equal(number(reply, "cell_ns") * cases[i].rows, cases[i].column_ms * NS_PER_MS);
    }
}

TEST(a_spike_is_in_its_cell)
{
    FIXTURE(b, USUAL_COLUMNS);
    builder_fact_number(&b, FACT_DURATION_NS, 20 * NS_PER_SECOND);
    run(&b, 0, "main", 7500, 7510);
    json_auto_t *reply = ask(heatmap_reply, &b, "");
    assert_int_equal(json_array_size(member(reply, "cells", "samples")), 20 * 50);
    assert_int_equal(item(member(reply, "cells", "samples"), 7 * 50 + 25), 10);
    assert_int_equal(item(member(reply, "cells", "level"), 7 * 50 + 25), 500);
}

TEST(missing_columns_give_empty_replies)
{
    FIXTURE(bare, 0);
    FIXTURE(threadless, SAMPLE_TIME);
    add_phases(&bare);
    run(&threadless, 0, "main", 0, 5);
    for (size_t view = 0; view < COUNT_OF(time_answers); view++) {
        json_auto_t *reply = ask(time_answers[view], &bare, "");
        assert_int_equal(number(reply, "duration_ns"), 0);
        assert_json(member(reply, "total", "samples"), "170");
    }
    assert_tracks(&threadless, "", "");
    assert_tracks(&threadless, "tracks=cpu", "");
    assert_row(&threadless, "", 1, "main:0-5=5");
}

TEST(bad_input_is_rejected_or_clamped)
{
    FIXTURE(b, USUAL_COLUMNS);
    static const int64_t times[] = { INT64_MIN, -1, INT64_MAX };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        builder_sample(&b, 0, &(struct sample){ 0, INT64_MAX / 4, times[i], .count = 1 });
    for (size_t view = 0; view < COUNT_OF(time_answers); view++) {
        json_auto_t *reply = ask(time_answers[view], &b, "");
        assert_json(member(reply, "total", "samples"), "3");
        assert_refused(time_answers[view], &b, "window=3,1", "window takes FROM,TO");
        assert_refused(time_answers[view], &b, "zoom=1", "unknown parameter");
    }
    assert_refused(timeline_reply, &b, "limit=101", "from 0 to 100");
    add_sample(&b, 0, 0, -1);
    for (size_t view = 0; view < COUNT_OF(time_answers); view++)
        assert_refused(time_answers[view], &b, "", "negative weights");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_match_the_report_under_every_filter),
        cmocka_unit_test(tracks_are_grouped_ordered_searched_and_paged),
        cmocka_unit_test(a_level_is_cpu_use_by_kind_of_code),
        cmocka_unit_test(the_idle_task_is_not_cpu_use),
        cmocka_unit_test(a_busy_thread_is_level_at_any_zoom),
        cmocka_unit_test(other_events_share_the_scale_of_the_busiest_track),
        cmocka_unit_test(five_thousand_threads_come_a_page_at_a_time),
        cmocka_unit_test(a_chart_is_in_time_order_and_keeps_gaps),
        cmocka_unit_test(a_box_has_its_whole_extent_at_any_zoom),
        cmocka_unit_test(calls_too_short_to_draw_are_marked_and_can_be_found),
        cmocka_unit_test(boxes_never_overlap_and_count_what_is_in_them),
        cmocka_unit_test(a_deep_stack_is_paged_by_depth),
        cmocka_unit_test(heatmap_columns_suit_the_duration),
        cmocka_unit_test(a_spike_is_in_its_cell),
        cmocka_unit_test(missing_columns_give_empty_replies),
        cmocka_unit_test(bad_input_is_rejected_or_clamped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
