#include "tests/unit/core/exported.h"

#include "core/profile/merge/merge.h"
#include "core/query/select/selection_params.h"
#include "core/query/views/report/report.h"
#include "core/query/views/summary/quality.h"
#include "core/query/views/views.h"

#define WALL_FIXTURE(b)        \
    FIXTURE(b, USUAL_COLUMNS); \
    add_wall_time(&(b))
#define REPLY(name, b, view, query) json_auto_t *name = ask_view(&(b), view, query)

enum { OFF_CPU = 1, WALL_TIME = 2 };
static const int64_t S = NS_PER_SECOND;

static json_t *ask_view(const struct builder *b, const char *view, const char *query)
{
    struct error err;
    return ask(view_find(view, &err)->reply, b, query);
}

static void add_span(struct builder *b, thread_id thread, int64_t from, int64_t to, uint32_t kind,
                     stack_id stack, uint32_t count)
{
    bool waits = kind != THREAD_RUNNING && kind != THREAD_UNKNOWN;
    uint32_t cpu = b->profile->threads.items[thread].tid % 2;
    struct thread_state state = { from * S, (to - from) * S, thread, kind, cpu, waits ? stack : 0 };
    struct sample row = { stack, state.duration, state.time, state.duration, count, cpu, thread };
    assert_true(vec_push(&b->profile->thread_states, state));
    builder_sample(b, WALL_TIME, &row);
    if (waits)
        builder_sample(b, OFF_CPU, &row);
    else if (count)
        builder_sample(b, 0, &row);
}

/* Two threads that live for 13 s each. */
static void add_wall_time(struct builder *b)
{
    struct event event = { builder_string(b, EVENT_OFF_CPU),
                           builder_string(b, UNIT_NANOSECONDS),
                           0,
                           USUAL_COLUMNS | SAMPLE_COUNT | SAMPLE_DURATION,
                           .kind = EVENT_INTERVAL,
                           .measure = MEASURES_OFF_CPU };
    builder_event(b, event);
    event.measure = MEASURES_WALL_TIME;
    event.name = builder_string(b, EVENT_WALL_TIME);
    builder_event(b, event);
    thread_id app = thread_of(b, 10, 10, "app"), worker = thread_of(b, 10, 11, "worker");
    stack_id nap = stack_of(b, "main@2 nap@7 sys_sleep");
    add_span(b, app, 0, 1, THREAD_RUNNING, stack_of(b, "main@1 compute"), 1);
    add_span(b, app, 1, 6, THREAD_SLEEPING, nap, 1);
    add_span(b, worker, 0, 10, THREAD_IO_WAIT, builder_marker(b, 0, UNSEEN_WAIT_NAME), 1);
    add_span(b, app, 6, 11, THREAD_SLEEPING, nap, 0);
    add_span(b, app, 11, 12, THREAD_RUNNABLE, builder_marker(b, nap, RUNNABLE_NAME), 0);
    add_span(b, app, 12, 13, THREAD_RUNNING, builder_marker(b, 0, UNSEEN_RUN_NAME), 0);
    add_span(b, worker, 10, 12, THREAD_RUNNING, stack_of(b, "start 0x10"), 1);
    add_span(b, worker, 12, 13, THREAD_UNKNOWN, builder_marker(b, 0, GAP_NAME), 0);
    assert_true(vec_push(&b->profile->wakeups, (struct wakeup){ 11 * S, worker, app }));
    builder_fact_number(b, FACT_DURATION_NS, 13 * S);
    builder_fact_number(b, FACT_ALL_SWITCHES, 1);
}

static int64_t number(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return (int64_t)json_number_value(json_object_get(object, key));
}

static double sum_of(const json_t *array)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        sum += json_number_value(json_array_get(array, i));
    return sum;
}

static void assert_json(const json_t *value, const char *expected)
{
    SCOPED(free_pointer) char *text = json_dumps(value, JSON_COMPACT);
    assert_string_equal(text, expected);
}

static json_t *exported_json(const struct builder *b, const char *format, const char *query)
{
    SCOPED(buffer_free) struct buffer text = exported(b, format, query);
    json_t *json = json_loads(buffer_text(&text), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(json);
    return json;
}

static struct builder extracted(const struct builder *b, const char *query)
{
    struct error err;
    SCOPED(free_pointer) char *copy = strdup(query);
    SCOPED(params_free) struct params params = params_of(copy);
    SCOPED(selection_free) struct selection selection = { 0 };
    assert_true(selection_take_rest(&selection, b->profile, &params, &err));
    struct builder result = { profile_extract(b->profile, &selection,
                                              (struct extract_options){ true }, &err) };
    assert_non_null(result.profile);
    return result;
}

/* "10:R0+1" is tid 10, running from second 0 for 1. */
static void assert_states(const struct builder *b, const char *expected)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    vec_each(row, &b->profile->thread_states)
        buffer_printf(&text, "%s%u:%c%d+%d", text.size ? " " : "",
                      b->profile->threads.items[row->thread].tid, "-RQSD?"[row->kind],
                      (int)(row->time / S), (int)(row->duration / S));
    assert_string_equal(buffer_text(&text), expected);
}

TEST(every_view_counts_the_part_of_a_wait_that_is_in_the_range)
{
    static const char *const views[][2] = {
        { "flame", "" },     { "tree", "" },     { "report", "" },   { "callers", "&function=nap" },
        { "selection", "" }, { "annotate", "" }, { "timeline", "" }, { "heatmap", "" },
        { "chart", "" },
    };
    WALL_FIXTURE(b);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        char query[64];
        snprintf(query, sizeof query, "time=7,8%s", views[i][1]);
        REPLY(reply, b, views[i][0], query);
        assert_string_equal(json_string_value(member(reply, "event", "name")), EVENT_WALL_TIME);
        assert_json(json_object_get(reply, "total"), "{\"weight\":2000000000,\"samples\":2}");
    }
    REPLY(source, b, "annotate", "time=0.5,7.5&function=main");
    const json_t *lines =
        json_object_get(json_array_get(json_object_get(source, "source"), 0), "lines");
    assert_int_equal(number(json_array_get(lines, 0), "total_weight"), S / 2);
    assert_int_equal(number(json_array_get(lines, 1), "total_weight"), 13 * S / 2);
    assert_int_equal(number(json_array_get(lines, 1), "total_waiting"), 13 * S / 2);
}

TEST(every_export_contains_the_same_part)
{
    static const char range[] = "time=0.5,7.5";
    WALL_FIXTURE(b);
    assert_folded(&b, range,
                  "app;main;nap;sys_sleep 6500000000\napp;main;compute 500000000\n"
                  "worker;" UNSEEN_WAIT_NAME " 7000000000\n");
    json_auto_t *speedscope = exported_json(&b, "speedscope", range);
    json_auto_t *firefox = exported_json(&b, "firefox", range);
    for (size_t i = 0; i < 2; i++) {
        const json_t *thread = json_array_get(json_object_get(firefox, "threads"), i);
        assert_float_equal(sum_of(member(thread, "samples", "weight")), 7000, 1e-6);
        assert_float_equal(sum_of(member(thread, "samples", "threadCPUDelta")), i ? 0 : 5e8, 0.5);
        assert_int_equal(
            number(json_array_get(json_object_get(speedscope, "profiles"), i), "endValue"), 7 * S);
    }
    SCOPED(buffer_free) struct buffer svg = exported(&b, "svg", range);
    assert_contains(buffer_text(&svg), "wall-time: 14.00 s · from 0.5 s to 7.5 s");
    SCOPED(buffer_free) struct buffer trace = exported(&b, "trace", range);
    assert_contains(buffer_text(&trace), "\"ts\":7500000,\"name\":\"nap\"");
    assert_contains(buffer_text(&trace), "{\"waiting\":6500000000,\"weight\":7000000000}");
    SCOPED(fixture_free) struct builder part = extracted(&b, range);
    REPLY(flame, part, "flame", "");
    assert_int_equal(number(json_object_get(flame, "total"), "weight"), 14 * S);
    assert_int_equal(json_integer_value(json_array_get(member(flame, "nodes", "waiting"), 0)),
                     27 * S / 2);
}

TEST(a_perf_file_opens_on_its_own_event)
{
    WALL_FIXTURE(b);
    builder_fact_text(&b, FACT_RECORDER, "perf 6.1");
    REPLY(reply, b, "selection", "");
    assert_string_equal(json_string_value(member(reply, "event", "name")), "cpu-clock");
}

TEST(a_wait_counts_once_wherever_the_range_begins)
{
    WALL_FIXTURE(b);
    for (int from = 0; from < 11; from++) {
        char query[64];
        snprintf(query, sizeof query, "event=off-cpu&tid=10&time=%d,13", from);
        REPLY(reply, b, "selection", query);
        assert_int_equal(number(json_object_get(reply, "total"), "samples"), 1);
        assert_int_equal(number(json_object_get(reply, "total"), "weight"),
                         (12 - MAX(from, 1)) * S);
    }
}

TEST(an_imported_span_is_clipped_but_counts_where_it_begins)
{
    FIXTURE(b, SAMPLE_TIME | SAMPLE_DURATION);
    b.profile->events.items[0].unit = builder_string(&b, "seconds");
    builder_sample(&b, 0, &(struct sample){ stack_of(&b, "slow"), 10, 0, 10 * S });
    assert_folded(&b, "time=0,3.5", "slow 3\n");
    assert_folded(&b, "time=3.5,20", "slow 7\n");
    assert_folded(&b, "time=0,3.5&value=samples", "slow 1\n");
    assert_folded(&b, "time=3.5,20&value=samples", "slow 0\n");
    assert_folded(&b, "time=10,20", "");
}

TEST(the_views_of_time_spread_a_span)
{
    WALL_FIXTURE(b);
    REPLY(timeline, b, "timeline", "bins=4&window=9,13&tid=10");
    const json_t *track = json_array_get(json_object_get(timeline, "tracks"), 0);
    assert_int_equal(number(track, "weight"), 4 * S);
    assert_json(json_object_get(track, "sleeping"), "[1000,1000]");
    assert_json(json_object_get(track, "runnable"), "[0,0,1000]");
    assert_json(json_object_get(track, "user"), "[0,0,0,1000]");
    REPLY(heatmap, b, "heatmap", "");
    const json_t *cells = member(heatmap, "cells", "weight");
    assert_int_equal(json_array_size(cells), 13 * 50);
    for (size_t i = 0; i < json_array_size(cells); i++)
        assert_int_equal(json_integer_value(json_array_get(cells, i)), 2 * S / 50);
}

TEST(wall_time_on_a_cpu_is_the_time_that_ran_there)
{
    WALL_FIXTURE(b);
    REPLY(filtered, b, "report", "cpu=0");
    assert_int_equal(number(json_object_get(filtered, "total"), "weight"), 2 * S);
    REPLY(clipped, b, "flame", "cpu=0-4294967295&time=0.5,11");
    assert_int_equal(number(json_object_get(clipped, "total"), "weight"), S / 2 + S);
    REPLY(waits, b, "report", "cpu=0&event=off-cpu");
    assert_int_equal(number(json_object_get(waits, "total"), "weight"), 11 * S);

    REPLY(grouped, b, "report", "group=cpu&sort=cpu");
    json_t *rows = json_object_get(grouped, "rows");
    assert_int_equal(json_array_size(rows), 3);
    assert_int_equal(number(json_array_get(rows, 1), "self_weight"), 2 * S);
    assert_true(json_is_null(json_object_get(json_array_get(rows, 2), "cpu")));
    assert_int_equal(number(json_array_get(rows, 2), "self_weight"), 22 * S);

    REPLY(timeline, b, "timeline", "tracks=cpu");
    json_t *tracks = json_object_get(timeline, "tracks");
    assert_int_equal(json_array_size(tracks), 2);
    assert_int_equal(number(json_array_get(tracks, 0), "weight"), 2 * S);
    assert_json(json_object_get(json_array_get(tracks, 0), "sleeping"), "[]");
}

TEST(the_heatmap_of_wall_time_shows_when_threads_ran)
{
    WALL_FIXTURE(b);
    REPLY(map, b, "heatmap", "");
    double cell = (double)number(map, "cell_ns");
    assert_true(sum_of(member(map, "cells", "level")) / 1000 * cell == (double)(4 * S));
    assert_true(sum_of(member(map, "cells", "weight")) == (double)(26 * S));
}

TEST(the_csv_has_the_waiting_that_it_is_sorted_by)
{
    WALL_FIXTURE(b);
    char query[] = "group=comm&sort=waiting";
    SCOPED(params_free) struct params params = params_of(query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink out = sink_to_memory(&text);
    struct error err;
    assert_true(report_reply_csv(b.profile, &params, &out, &err) && sink_finish(&out, &err));
    assert_contains(buffer_text(&text), "total_share,self_waiting,total_waiting,waiting_share\r\n");
    assert_contains(buffer_text(&text), ",11000000000,11000000000,0.846153846\r\n\"worker\"");
}

TEST(a_cut_loss_keeps_its_part_and_close_losses_share_a_mark)
{
    WALL_FIXTURE(b);
    builder_loss(&b, (struct loss){ 0, 5, LOSS_SAMPLES });
    builder_loss(&b, (struct loss){ 6 * S, 7, LOSS_SAMPLES, S });
    builder_loss(&b, (struct loss){ 5 * S, 40, LOSS_SAMPLES, 4 * S });
    builder_loss(&b, (struct loss){ 2 * S, 9, LOSS_TASK_RECORDS });
    builder_loss(&b, (struct loss){ INT64_MAX, 3, LOSS_SAMPLES, INT64_MIN });
    REPLY(all, b, "timeline", "");
    assert_json(json_object_get(all, "losses"),
                "[{\"kind\":\"lost\",\"span_ns\":[1000000000,6000000000],\"amount\":47},"
                "{\"kind\":\"lost\",\"span_ns\":[13000000000,13000000000],\"amount\":3}]");
    REPLY(away, b, "timeline", "window=7,9");
    assert_json(json_object_get(away, "losses"), "[]");
    SCOPED(fixture_free) struct builder part = extracted(&b, "time=3,4");
    REPLY(cut, part, "timeline", "");
    assert_json(json_object_get(cut, "losses"),
                "[{\"kind\":\"lost\",\"span_ns\":[0,1000000000],\"amount\":10}]");
}

TEST(a_long_wait_is_drawn_although_many_short_spans_share_its_pixel)
{
    WALL_FIXTURE(b);
    thread_id thread = thread_of(&b, 10, 12, "late");
    for (int64_t i = 0; i < 9; i++)
        builder_sample(&b, WALL_TIME,
                       &(struct sample){ stack_of(&b, "quick"), 1, i, 1, 1, 0, thread });
    builder_sample(&b, WALL_TIME, &(struct sample){ stack_of(&b, "slow"), S, 9, S, 1, 0, thread });
    REPLY(chart, b, "chart", "thread=12&depth=1");
    assert_json(member(chart, "functions", "name"), "[\"quick\",\"slow\"]");
    assert_json(member(chart, "nodes", "length"), "[9,1000000000]");
}

static double share_of(const struct builder *b, const char *kind)
{
    struct error err;
    SCOPED(quality_free) struct quality quality = { 0 };
    assert_true(quality_assess(&quality, b->profile, &err));
    assert_int_equal(quality.notices.count, 0);
    for (size_t i = 0; i < quality.finding_count; i++)
        if (strcmp(quality.findings[i].kind, kind) == 0)
            return quality.findings[i].share;
    return -1;
}

TEST(each_share_is_of_its_own_time_with_or_without_the_states)
{
    WALL_FIXTURE(b);
    builder_fact_number(&b, FACT_CPU_TIME_NS, 8 * S);
    builder_loss(&b, (struct loss){ 0, 2, LOSS_SAMPLES });
    for (int round = 0; round < 2; round++) {
        assert_float_equal(share_of(&b, "unseen_waits"), 10.0 / 21, 1e-6);
        assert_float_equal(share_of(&b, "unseen_runs"), 1.0 / 4, 1e-6);
        assert_float_equal(share_of(&b, "gaps"), 1.0 / 26, 1e-6);
        assert_float_equal(share_of(&b, "unnamed"), 2.0 / 3, 1e-6);
        assert_float_equal(share_of(&b, "lost"), 2.0 / 4, 1e-6);
        assert_float_equal(share_of(&b, "unsampled"), 2.0 / 8, 1e-6);
        b.profile->thread_states.count = 0;
    }
    b.profile->events.items[OFF_CPU].samples.stack[0] =
        builder_truncated_root(&b, TRUNCATED_NO_RULE);
    assert_float_equal(share_of(&b, "truncated"), 5.0 / 21, 1e-6);
}

TEST(annotate_opens_on_the_caller_of_a_wait_that_has_source)
{
    WALL_FIXTURE(b);
    struct source_text source = { builder_string(&b, "app.c"), 6, 7,
                                  builder_string(&b, "sleep(10);\n") };
    b.profile->frames.items[frame_named(&b, "nap@7", 0)].declaration_line = 6;
    assert_true(vec_push(&b.profile->sources, source));
    REPLY(reply, b, "annotate", "event=off-cpu");
    assert_string_equal(json_string_value(member(reply, "function", "symbol")), "nap");
    assert_int_equal(number(json_object_get(reply, "function"), "total_weight"), 11 * S);
}

TEST(firefox_and_trace_carry_whole_intervals_and_wakeups)
{
    WALL_FIXTURE(b);
    json_auto_t *firefox = exported_json(&b, "firefox", "event=cpu-clock&time=2,13");
    const json_t *app = json_array_get(json_object_get(firefox, "threads"), 1); /* has no sample */
    assert_string_equal(json_string_value(json_object_get(app, "name")), "app");
    assert_json(member(app, "markers", "startTime"), "[2000,11000,12000,11000]");
    assert_json(member(app, "markers", "endTime"), "[11000,12000,13000,null]");
    assert_json(json_array_get(member(app, "markers", "data"), 3),
                "{\"type\":\"Wakeup\",\"waker\":\"worker 11\"}");
    SCOPED(buffer_free) struct buffer trace = exported(&b, "trace", "");
    assert_contains(buffer_text(&trace),
                    "\"tid\":1000000010,\"ts\":11000000,\"name\":\"Sleeping\"");
    assert_contains(buffer_text(&trace),
                    "\"tid\":2000000002,\"ts\":10000000,\"name\":\"worker 11\"");
    assert_contains(buffer_text(&trace), "\"s\",\"pid\":10,\"tid\":1000000011,\"ts\":11000000,");
    assert_contains(buffer_text(&trace), "\"f\",\"pid\":10,\"tid\":1000000010,\"ts\":12000000,");
}

TEST(an_extract_keeps_whole_threads_and_fills_what_it_leaves_out)
{
    WALL_FIXTURE(b);
    SCOPED(fixture_free) struct builder one = extracted(&b, "cpu=0&time=5,12");
    assert_states(&one, "10:S0+1 10:S1+5 10:Q6+1");
    assert_null(profile_fact(one.profile, FACT_ALL_SWITCHES));
    assert_int_equal(one.profile->wakeups.items[0].waker, 0);
    assert_int_equal(one.profile->wakeups.items[0].time, 6 * S);

    SCOPED(fixture_free) struct builder both = extracted(&b, "event=cpu-clock&time=3,4");
    assert_states(&both, "10:S0+1 11:D0+1");
    assert_non_null(profile_fact(both.profile, FACT_ALL_SWITCHES));

    add_span(&b, thread_of(&b, 10, 10, "other"), 13, 15, THREAD_RUNNING, 0, 0);
    add_span(&b, thread_of(&b, 10, 10, "app"), 15, 16, THREAD_RUNNING, 0, 0);
    SCOPED(fixture_free) struct builder named = extracted(&b, "comm=app&time=12,20");
    assert_states(&named, "10:R0+1 10:?1+2 10:R3+1");
}

TEST(a_thread_in_two_merged_files_keeps_two_tracks)
{
    struct error err;
    WALL_FIXTURE(b);
    builder_fact_text(&b, FACT_HOST, "host");
    SCOPED(fixture_free) struct builder part = extracted(&b, "tid=11&time=0,10");
    struct merge_input inputs[] = { { part.profile, "a" }, { part.profile, "b" } };
    SCOPED(fixture_free) struct builder merged = { profiles_merge(inputs, 2, &err) };
    assert_states(&merged, "11:D0+10 10000011:D10+10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_counts_the_part_of_a_wait_that_is_in_the_range),
        cmocka_unit_test(every_export_contains_the_same_part),
        cmocka_unit_test(a_perf_file_opens_on_its_own_event),
        cmocka_unit_test(a_wait_counts_once_wherever_the_range_begins),
        cmocka_unit_test(an_imported_span_is_clipped_but_counts_where_it_begins),
        cmocka_unit_test(the_views_of_time_spread_a_span),
        cmocka_unit_test(wall_time_on_a_cpu_is_the_time_that_ran_there),
        cmocka_unit_test(the_heatmap_of_wall_time_shows_when_threads_ran),
        cmocka_unit_test(the_csv_has_the_waiting_that_it_is_sorted_by),
        cmocka_unit_test(a_cut_loss_keeps_its_part_and_close_losses_share_a_mark),
        cmocka_unit_test(a_long_wait_is_drawn_although_many_short_spans_share_its_pixel),
        cmocka_unit_test(each_share_is_of_its_own_time_with_or_without_the_states),
        cmocka_unit_test(annotate_opens_on_the_caller_of_a_wait_that_has_source),
        cmocka_unit_test(firefox_and_trace_carry_whole_intervals_and_wakeups),
        cmocka_unit_test(an_extract_keeps_whole_threads_and_fills_what_it_leaves_out),
        cmocka_unit_test(a_thread_in_two_merged_files_keeps_two_tracks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
