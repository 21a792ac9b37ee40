#include "tests/unit/core/fixture.h"

#include "core/query/views/timechart/overview.h"
#include "core/query/views/timechart/timechart.h"

enum { RUN = THREAD_RUNNING, READY = THREAD_RUNNABLE, SLEEP = THREAD_SLEEPING };

static void add_state(struct builder *b, thread_id thread, uint32_t kind, int64_t from, int64_t to,
                      uint32_t cpu, const char *stack)
{
    struct thread_state row = { from, to - from, thread, kind, cpu, stack_of(b, stack) };
    assert_true(vec_push(&b->profile->thread_states, row));
}

/* In nanoseconds. The worker wakes the app, whose sleep comes in two pieces. */
static void add_schedule(struct builder *b)
{
    thread_id app = thread_of(b, 10, 10, "app"), worker = thread_of(b, 10, 11, "worker");
    thread_id tool = thread_of(b, 20, 20, "tool");
    add_state(b, worker, READY, 0, 100, 0, "");
    add_state(b, worker, RUN, 100, 600, 0, "");
    add_state(b, worker, THREAD_IO_WAIT, 600, 1000, 0, "start save sys_fsync");
    add_state(b, app, RUN, 0, 100, 0, "");
    add_state(b, app, SLEEP, 100, 300, 0, "main lock@7>Peek@3 sys_futex");
    add_state(b, app, SLEEP, 300, 500, 0, "");
    add_state(b, app, READY, 500, 600, 0, "");
    add_state(b, app, RUN, 600, 800, 0, "");
    add_state(b, tool, RUN, 200, 250, 1, "");
    add_state(b, tool, THREAD_UNKNOWN, 250, 400, 1, "");
    assert_true(vec_push(&b->profile->wakeups, (struct wakeup){ 500, worker, app }));
    builder_fact_number(b, FACT_WAKEUPS, 1);
}

/* The expected text has ' for ". */
static void assert_is(const json_t *value, const char *expected)
{
    SCOPED(free_pointer) char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_non_null(text);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
}

static void assert_track(const struct builder *b, const char *query, size_t index, const char *key,
                         const char *expected)
{
    json_auto_t *reply = ask(timechart_reply, b, query);
    assert_is(json_object_get(json_array_get(json_object_get(reply, "lanes"), index), key),
              expected);
}

static void assert_listed(const struct builder *b, const char *query, const char *expected)
{
    json_auto_t *reply = ask(timechart_reply, b, query);
    SCOPED(buffer_free) struct buffer text = { 0 };
    const json_t *tracks = json_object_get(reply, "lanes");
    for (size_t i = 0; i < json_array_size(tracks); i++)
        buffer_printf(&text, "%s%s%lld", i ? " " : "",
                      json_string_value(json_object_get(json_array_get(tracks, i), "kind")),
                      json_integer_value(json_object_get(json_array_get(tracks, i), "id")));
    assert_string_equal(buffer_text(&text), expected);
}

static void assert_picked(const struct builder *b, const char *query, const char *key,
                          const char *expected)
{
    json_auto_t *reply = ask(timechart_reply, b, query);
    const json_t *value = json_object_get(member(reply, "picked", "interval"), key);
    assert_is(value ? value : json_null(), expected);
}

TEST(tracks_are_grouped_sorted_filtered_and_paged)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_schedule(&b);
    assert_listed(&b, "", "cpus0 cpu0 cpu1 process10 thread11 thread10 thread20");
    assert_listed(&b, "order=start&cpus=closed", "cpus0 process10 thread10 thread11 thread20");
    assert_listed(&b, "offset=4&limit=2", "thread11 thread10");
    assert_listed(&b, "offset=99", "");
    assert_listed(&b, "cpus=none&search=work", "thread11");
    assert_listed(&b, "cpus=none&pid=20", "thread20");
    assert_listed(&b, "cpu=1", "cpus0 cpu1 thread20");
    assert_listed(&b, "cpus=none&active=1&window=3e-7,4e-7", "thread11");
    builder_fact_number(&b, FACT_CPUS, 3);
    assert_listed(&b, "tid=1", "cpus0 cpu0 cpu1");
    builder_fact_number(&b, FACT_ALL_SWITCHES, 1);
    assert_listed(&b, "tid=1", "cpus0 cpu0 cpu1 cpu2");
    builder_fact_number(&b, FACT_ALL_SWITCHES, 0);
    builder_fact_number(&b, FACT_SWITCH_CPUS, 0);
    assert_listed(&b, "tid=20", "thread20");
    assert_refused(timechart_reply, &b, "cpu=0", "no CPUs");
}

TEST(intervals_are_joined_clipped_and_labelled)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_schedule(&b);
    json_auto_t *reply = ask(timechart_reply, &b, "cpus=none&tid=10");
    assert_is(json_object_get(reply, "labels"), "['','CPU 0','Peek › sys_futex']");
    assert_track(&b, "cpus=none&tid=10", 0, "intervals",
                 "[0,100,1,1,100,400,3,2,500,100,2,0,600,200,1,1]");
    assert_track(&b, "cpus=none&tid=10&window=4e-7,5.5e-7", 0, "ns",
                 "{'runnable':50,'sleeping':100}");
    assert_track(&b, "cpus=none&tid=10&time=4e-7,5.5e-7", 0, "ns",
                 "{'runnable':50,'sleeping':100}");
    assert_track(&b, "", 3, "ns", "{'running':800,'runnable':200,'sleeping':400,'io':400}");
    assert_track(&b, "", 1, "intervals", "[0,100,1,1,100,500,1,2,600,200,1,1]");
    assert_track(&b, "tid=10", 1, "ns", "{'running':300,'other':500}");
    assert_track(&b, "lane=11", 1, "ns", "{'running':500,'other':300}");
}

TEST(a_cpu_has_a_gap_only_where_nothing_is_known_to_run)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_schedule(&b);
    thread_id other = thread_of(&b, 30, 30, "other");
    add_state(&b, other, RUN, 300, 320, 1, "");
    add_state(&b, other, THREAD_UNKNOWN, 320, 450, 1, "");
    assert_track(&b, "", 2, "ns", "{'running':70,'gap':180}");
    assert_picked(&b, "lane=cpu1&moment=2.6e-7", "span_ns", "[250,300]");
    assert_picked(&b, "lane=cpu1&moment=3.3e-7", "span_ns", "[320,450]");
    assert_picked(&b, "lane=cpu1&moment=3.3e-7", "state", "'gap'");
    assert_picked(&b, "lane=cpu1&moment=5e-7", "state", "'idle'");
    assert_picked(&b, "lane=cpu1&moment=5e-7", "span_ns", "[450,1000]");
}

TEST(bins_have_the_true_mix_and_keep_brief_states)
{
    FIXTURE(b, USUAL_COLUMNS);
    thread_id app = thread_of(&b, 10, 10, "app");
    for (int64_t time = 0; time < 63000; time += 63) {
        add_state(&b, app, RUN, time, time + 21, 0, "");
        add_state(&b, app, SLEEP, time + 21, time + 63, 0, "");
    }
    add_state(&b, app, THREAD_IO_WAIT, 63000, 63001, 0, "");
    add_state(&b, app, SLEEP, 63001, 126000, 0, "");
    assert_track(&b, "cpus=none&width=4", 0, "mix",
                 "{'running':'LL00','sleeping':'gg//','io':'0010'}");
    assert_track(&b, "cpus=none&width=4", 0, "ns", "{'running':21000,'sleeping':104999,'io':1}");
    assert_picked(&b, "lane=10&moment=6.3002e-5", "state", "'sleeping'");
    assert_picked(&b, "lane=10&moment=6.3002e-5&reach=5e-9", "span_ns", "[63000,63001]");
}

TEST(a_picked_interval_has_its_stack_and_its_waker)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_schedule(&b);
    assert_picked(&b, "lane=10&moment=4e-7&window=3.5e-7,4.5e-7", "span_ns", "[100,500]");
    assert_picked(&b, "lane=10&moment=4e-7", "stack",
                  "[{'name':'sys_futex','kernel':true},{'name':'Peek','file':'app.c','line':3},"
                  "{'name':'lock','file':'app.c','line':7},{'name':'main'}]");
    assert_picked(&b, "lane=10&moment=4e-7&no-kernel&no-inline", "depth", "2");
    const char *const woken[] = { "lane=10&moment=1e-7", "lane=10&moment=5e-7",
                                  "lane=10&moment=7e-7" };
    for (size_t i = 0; i < COUNT_OF(woken); i++)
        assert_picked(&b, woken[i], "waker", "{'tid':11,'name':'worker','has_lane':true,'row':4}");
    assert_picked(&b, "lane=10&moment=0", "waker", "null");
    assert_picked(&b, "lane=10&moment=8e-7", "state", "null");
    assert_picked(&b, "lane=cpu0&moment=1e-7", "thread",
                  "{'tid':11,'name':'worker','has_lane':true,'row':4}");
    json_auto_t *reply = ask(timechart_reply, &b, "window=1e-7,");
    assert_is(json_object_get(reply, "wakeups"), "[400,4,5]");
}

TEST(a_rename_keeps_its_track_and_a_reused_tid_gets_another)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_state(&b, thread_of(&b, 10, 10, "sh"), RUN, 0, 100, 0, "");
    add_state(&b, thread_of(&b, 10, 10, "cc"), RUN, 100, 200, 0, "");
    add_state(&b, thread_of(&b, 9, 10, "later"), RUN, 500, 600, 0, "");
    assert_listed(&b, "cpus=none", "thread10 thread10");
    assert_track(&b, "cpus=none", 0, "name", "'cc'");
    assert_picked(&b, "lane=10&moment=0", "span_ns", "[0,200]");
    assert_picked(&b, "lane=10&moment=5.5e-7", "span_ns", "[500,600]");
}

/* Every state in every pixel of every track, late in a long recording, with names that JSON and XML
 * must escape. */
static void add_worst_case(struct builder *b)
{
    const int64_t step = 1000 * NS_PER_SECOND;
    char name[300] = "";
    for (uint32_t tid = 1; tid <= OVERVIEW_MAX_THREADS; tid++) {
        memset(name, tid % 2 ? '"' : '&', sizeof name - 1);
        thread_id thread = thread_of(b, (tid + 1) / 2, tid, name);
        for (int64_t i = 0, time = 0; i < 600; i++) {
            uint64_t random = hash_mix(tid, (uint64_t)i);
            struct thread_state row = { time, 1 + (int64_t)(random % (uint64_t)step), thread,
                                        1 + i % 5, tid % 64 };
            assert_true(vec_push(&b->profile->thread_states, row));
            time += row.duration;
        }
    }
}

TEST(replies_and_pictures_have_a_size_limit)
{
    FIXTURE(b, USUAL_COLUMNS);
    add_worst_case(&b);
    const char *const queries[] = { "width=8192&limit=200&cpus=open",
                                    "width=8192&limit=200&window=0,20000",
                                    "width=3840&limit=200&window=0,9000", "width=8192&limit=20" };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        json_auto_t *reply = ask(timechart_reply, &b, queries[i]);
        assert_in_range(json_dumpb(reply, NULL, 0, JSON_COMPACT), 100000, TIMECHART_MAX_BYTES - 1);
    }
    SCOPED(sched_tracks_free) struct sched_tracks tracks = { 0 };
    SCOPED(buffer_free) struct buffer svg = { 0 };
    struct error err;
    assert_true(
        sched_tracks_build(&tracks, b.profile, &(struct track_request){ .cpus = CPUS_OPEN }, &err));
    assert_true(overview_draw(&tracks, OVERVIEW_MIN_WIDTH, &svg));
    assert_in_range(svg.size, OVERVIEW_MAX_BYTES / 2, OVERVIEW_MAX_BYTES - 1);
}

TEST(invalid_queries_are_rejected)
{
    FIXTURE(b, USUAL_COLUMNS);
    assert_refused(timechart_reply, &b, "", "--wall");
    add_schedule(&b);
    assert_refused(timechart_reply, &b, "lane=gpu1", "a tid, or a CPU");
    assert_refused(timechart_reply, &b, "moment=nan", "seconds");
    assert_refused(timechart_reply, &b, "limit=201", "200");
    assert_refused(timechart_reply, &b, "time=5,6", "outside the recording");
    assert_refused(timechart_reply, &b, "colour=red", "colour");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracks_are_grouped_sorted_filtered_and_paged),
        cmocka_unit_test(intervals_are_joined_clipped_and_labelled),
        cmocka_unit_test(a_cpu_has_a_gap_only_where_nothing_is_known_to_run),
        cmocka_unit_test(bins_have_the_true_mix_and_keep_brief_states),
        cmocka_unit_test(a_picked_interval_has_its_stack_and_its_waker),
        cmocka_unit_test(a_rename_keeps_its_track_and_a_reused_tid_gets_another),
        cmocka_unit_test(replies_and_pictures_have_a_size_limit),
        cmocka_unit_test(invalid_queries_are_rejected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
