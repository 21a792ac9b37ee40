#include "tests/unit/unit.h"

#include "collector/sources/blocked/poll_rate.h"
#include "collector/sources/blocked/ptrace_notices.h"
#include "collector/sources/blocked/wait_queue.h"
#include "collector/sources/perf/ring_peek.h"
#include "collector/unwind/frame_size.h"

#include <sys/syscall.h>
#include <unistd.h>

TEST(the_syscall_file_has_three_forms)
{
    struct blocked_registers found;
    assert_true(parse_syscall_file("230 0x7 0x0 0x1 0x2 0x3 0x4 0x7ffc10 0x7f0503\n", &found));
    assert_true(found.sp == 0x7ffc10 && found.pc == 0x7f0503 && found.first_argument == 7);
    assert_true(found.in_system_call);
    assert_true(parse_syscall_file("-1 0x7ffc10 0x401000\n", &found));
    assert_true(found.sp == 0x7ffc10 && found.pc == 0x401000 && !found.in_system_call);
    assert_false(parse_syscall_file("running\n", &found));
    assert_false(parse_syscall_file("230 0x7 0x0", &found));
    assert_false(parse_syscall_file("", &found));
}

static uint64_t note(struct wait_queue *queue, uint32_t tid, uint64_t time, bool out,
                     bool preempted)
{
    return wait_queue_note_switch(queue, &(struct record){ RECORD_SWITCH, 1, tid, .time = time,
                                                           .switched = { out, preempted } });
}

TEST(each_open_wait_is_taken_once_and_the_oldest_first)
{
    SCOPED(wait_queue_free) struct wait_queue queue = { 0 };
    for (uint32_t tid = 1; tid <= 6; tid++)
        note(&queue, tid, (uint64_t)tid * 10, true, tid == 3);
    assert_int_equal(note(&queue, 1, 70, false, false), 60);
    note(&queue, 2, 5, false, false); /* late, from another CPU's ring */
    wait_queue_remove_thread(&queue, 4);
    note(&queue, 1, 80, true, false);
    const uint32_t expected[] = { 2, 5, 6 };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(wait_queue_pop(&queue, 80)->tid, expected[i]);
    assert_null(wait_queue_pop(&queue, 80));
    assert_int_equal(wait_queue_pop(&queue, 81)->tid, 1);
    assert_null(wait_queue_pop(&queue, UINT64_MAX));
}

/* Returns the interval after two seconds in which a thread did nothing but wait that long. */
static int64_t settled_interval(int64_t wait)
{
    struct poll_rate rate = poll_rate_begin(1);
    int64_t interval = 0;
    for (int64_t now = 1; now < 2 * NS_PER_SECOND; now += wait) {
        poll_rate_note_wait(&rate, wait);
        interval = poll_rate_advance(&rate, now);
    }
    return interval;
}

TEST(polls_are_frequent_only_if_that_catches_more_waits)
{
    for (int64_t wait = 300000; wait < 100 * NS_PER_MS; wait *= 2)
        assert_true(settled_interval(wait) < wait);
    assert_true(settled_interval(5000) >= NS_PER_MS);
    assert_true(settled_interval(100 * NS_PER_MS) >= NS_PER_MS);
}

TEST(reads_take_a_bounded_share_of_time)
{
    struct poll_rate rate = poll_rate_begin(0);
    int64_t spent = 0, read = 10000;
    for (int64_t now = 0; now < 10 * NS_PER_SECOND;) {
        now += poll_rate_advance(&rate, now);
        for (; poll_rate_allows_read(&rate); spent += read)
            poll_rate_note_read(&rate, read);
    }
    assert_in_range(spent, 2 * NS_PER_SECOND, 3 * NS_PER_SECOND);
}

enum { RING_SIZE = 4096 };

/* One CPU's rings, which the test writes as the kernel would. */
struct fake_rings {
    struct {
        struct perf_event_mmap_page control;
        uint8_t data[RING_SIZE];
    } memory[RING_WAIT_STACKS];
    struct ring each[RING_WAIT_STACKS];
    struct rings rings;
};

static const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                             .sample_id_all = 1 };

static struct perf_event_mmap_page *open_fake(struct fake_rings *fake)
{
    for (size_t i = 0; i < COUNT_OF(fake->each); i++) {
        fake->memory[i].control.data_offset = sizeof fake->memory[i].control;
        fake->each[i] = (struct ring){ -1, &fake->memory[i].control, RING_SIZE };
    }
    fake->rings.all.items = fake->each;
    fake->rings.roles = fake->rings.all.count = COUNT_OF(fake->each);
    return &fake->memory[RING_SWITCHES].control;
}

static void write_switches(struct fake_rings *fake, size_t count, uint32_t tid, uint64_t time)
{
    struct perf_event_mmap_page *control = &fake->memory[RING_SWITCHES].control;
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        uint64_t time;
    } record = {
        { PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT, sizeof record }, tid, tid, time
    };
    uint8_t bytes[sizeof record];
    memcpy(bytes, &record, sizeof record);
    for (size_t i = 0; i < count * sizeof record; i++)
        fake->memory[RING_SWITCHES].data[control->data_head++ % RING_SIZE] =
            bytes[i % sizeof record];
}

static void count_switch(void *count, const struct record *record)
{
    assert_true(record->kind == RECORD_SWITCH && record->tid == 7 && record->time == 9);
    ++*(size_t *)count;
}

TEST(a_peek_sees_drained_records_and_reports_missed_ones)
{
    struct fake_rings fake = { 0 };
    struct perf_event_mmap_page *control = open_fake(&fake);
    SCOPED(ring_peek_close) struct ring_peek peek = { 0 };
    assert_true(ring_peek_open(&peek, &fake.rings, &attr));
    size_t count = 0;
    for (size_t pass = 1; pass <= 10; pass++) {
        write_switches(&fake, 50, 7, 9);
        control->data_tail = control->data_head;
        assert_true(ring_peek_follow(&peek, PEEK_SWITCHES_TOO, count_switch, &count));
        assert_int_equal(count, pass * 50);
    }
    write_switches(&fake, 200, 7, 9); /* wraps around, over what was drained */
    control->data_tail = control->data_head;
    assert_false(ring_peek_follow(&peek, PEEK_SWITCHES_TOO, count_switch, &count));
    assert_int_equal(count, 500);
    write_switches(&fake, 170, 7, 9); /* full, so that the kernel may be dropping records */
    assert_false(ring_peek_follow(&peek, PEEK_SWITCHES_TOO, count_switch, &count));
    assert_int_equal(count, 670);
}

TEST(a_denial_names_its_cause_and_its_fix)
{
    /* Yama does not bind a holder of CAP_SYS_PTRACE. */
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    assert_int_equal(syscall(SYS_capset, &header, none), 0);
    struct remedy to_ptrace = remedy_for_capability(CAP_SYS_PTRACE);
    const char *get_capability = strchr(to_ptrace.text, ' '); /* past the capital letter */
    const struct {
        enum read_result result;
        int scope;
        const char *cause, *fix;
    } cases[] = {
        { READ_NOT_TRACEABLE, 0, "security module", get_capability },
        { READ_NOT_TRACEABLE, 1, "descendants", "hearth record --wall -- COMMAND" },
        { READ_NOT_TRACEABLE, 2, "requires CAP_SYS_PTRACE", get_capability },
        { READ_NOT_TRACEABLE, 3, "any other process", "that begins during the recording" },
        { READ_NOT_OURS, 1, "not dumpable", get_capability },
    };
    SCOPED(profile_release) struct profile *profile = profile_new();
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add_ptrace_notice(&builder, cases[i].result, cases[i].scope);
        assert_contains(profile_string(profile, vec_last(&profile->notices).text), cases[i].cause);
        assert_contains(profile_string(profile, vec_last(&profile->notices).remedy), cases[i].fix);
    }
}

static size_t read_words(const void *words, uint64_t address, void *bytes, size_t size)
{
    memcpy(bytes, (const uint8_t *)words + address, size);
    return size;
}

TEST(an_alloca_on_any_path_leaves_the_size_of_a_frame_unknown)
{
    uint32_t function[] = {
        0xa9bf7bfd, /* stp x29, x30, [sp, -16]! */
        0x910003fd, /* mov x29, sp */
        0xd10083ff, /* sub sp, sp, 32 */
        0x94000100, /* bl */
        0xb4000040, /* cbz x0, past the next */
        0xcb2063ff, /* sub sp, sp, x0 */
        0x94000100, /* bl */
        0xd65f03c0, /* ret */
    };
    struct code_reader code = { &arch_aarch64, function, read_words };
    struct frame_size size = frame_size_at(&code, 0, sizeof function, 16);
    assert_true(size.is_known && size.min == 32 && size.max == 32);
    assert_false(frame_size_at(&code, 0, sizeof function, 28).is_known);
    /* Without the prologue, as in the cold part of a function. */
    assert_false(frame_size_at(&code, 8, sizeof function, 16).is_known);

    function[5] = 0xd10043ff; /* sub sp, sp, 16 */
    size = frame_size_at(&code, 0, sizeof function, 28);
    assert_true(size.is_known && size.min == 32 && size.max == 48);
    function[6] = 0x17fffffe; /* b, back to the cbz */
    assert_false(frame_size_at(&code, 0, sizeof function, 16).is_known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_syscall_file_has_three_forms),
        cmocka_unit_test(each_open_wait_is_taken_once_and_the_oldest_first),
        cmocka_unit_test(polls_are_frequent_only_if_that_catches_more_waits),
        cmocka_unit_test(reads_take_a_bounded_share_of_time),
        cmocka_unit_test(a_peek_sees_drained_records_and_reports_missed_ones),
        cmocka_unit_test(a_denial_names_its_cause_and_its_fix),
        cmocka_unit_test(an_alloca_on_any_path_leaves_the_size_of_a_frame_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
