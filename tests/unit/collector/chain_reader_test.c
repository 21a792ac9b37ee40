/* Reading a chain of frames from outside, on an interpreter that this process pretends to have. */
#include "tests/unit/unit.h"

#include "collector/sources/late/chain_reader.h"

#include <unistd.h>

struct fake_frame {
    struct fake_frame *caller;
    const uint64_t *code;
    uint64_t position, kind;
};

struct fake_state {
    struct fake_state *next;
    uint64_t pthread, tid;
    struct fake_frame *frame;
};

struct fake_interpreter {
    struct fake_interpreter *next;
    struct fake_state *threads;
};

struct fixture {
    struct fake_interpreter *first, interpreter;
    struct fake_state other, own;
    struct fake_frame frames[3]; /* innermost first */
    uint64_t codes[3];
    struct chain_process process;
    struct chain_reader reader;
    struct record record;
};

static int set_up(void **state)
{
    struct fixture *f = *state = calloc(1, sizeof *f);
    if (!f)
        return -1;
    for (size_t i = 0; i < COUNT_OF(f->frames); i++) {
        f->codes[i] = 100 + i;
        f->frames[i] = (struct fake_frame){ .caller = i < 2 ? &f->frames[i + 1] : NULL,
                                            .code = &f->codes[i],
                                            .position = i };
    }
    f->first = &f->interpreter;
    f->interpreter.threads = &f->other;
    f->other = (struct fake_state){ .next = &f->own, .tid = 1 << 30, .frame = &f->frames[2] };
    f->own = (struct fake_state){ .pthread = pthread_self(),
                                  .tid = (uint64_t)gettid(),
                                  .frame = f->frames };
    f->record.tid = (uint32_t)gettid();
    f->process.serial = 1;
    f->process.layout = (struct chain_layout){
        .interpreters = (uintptr_t)&f->first,
        .code_mask = UINT64_MAX,
        .interpreter_threads = offsetof(struct fake_interpreter, threads),
        .thread_pthread = offsetof(struct fake_state, pthread),
        .thread_tid = offsetof(struct fake_state, tid),
        .thread_frame = offsetof(struct fake_state, frame),
        .holder_frame = CHAIN_NO_FIELD,
        .frame_code = offsetof(struct fake_frame, code),
        .frame_position = offsetof(struct fake_frame, position),
        .frame_kind = offsetof(struct fake_frame, kind),
    };
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    chain_reader_free(&f->reader);
    free(f);
    return 0;
}

static const struct frame_chain *read_chain(struct fixture *f)
{
    chain_reader_read(&f->reader, &f->process, &f->record);
    return &f->record.sample.interpreter;
}

static void a_thread_is_found_by_its_id_or_by_its_pthread(void **state)
{
    struct fixture *f = *state;
    for (int round = 0; round < 2; round++) {
        const struct frame_chain *chain = read_chain(f);
        assert_int_equal(chain->thread, (uintptr_t)&f->own);
        assert_int_equal(chain->count, 3);
        assert_false(chain->is_cut);
        assert_int_equal(chain->frames[1].stamp, 101);
        assert_int_equal(chain->frames[2].position, 2);
        f->process.layout.thread_tid = CHAIN_NO_FIELD;
        f->process.serial++;
    }
}

static void after_a_fork_only_the_main_thread_is_found_by_its_pthread(void **state)
{
    struct fixture *f = *state;
    f->own.tid++;
    assert_int_equal(read_chain(f)->origin, CHAIN_NOT_READ);
    f->record.pid = f->record.tid;
    f->process.serial++;
    assert_int_equal(read_chain(f)->count, 3);
}

static void a_thread_that_lost_its_frames_is_sought_among_the_newest_states(void **state)
{
    struct fixture *f = *state;
    struct fake_state crowd[100], next = f->own;
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = (struct fake_state){ .next = i ? &crowd[i - 1] : &f->own };
    f->interpreter.threads = &crowd[COUNT_OF(crowd) - 1];
    assert_int_equal(read_chain(f)->count, 3);
    f->own.frame = NULL;
    assert_int_equal(read_chain(f)->count, 0);
    struct known_thread *thread = f->reader.threads.items;
    assert_int_not_equal(thread->next_search, 0);

    thread->next_search = UINT64_MAX;
    f->own.next = &next;
    assert_int_equal(read_chain(f)->count, 0);
    f->own.next = NULL;
    next.next = f->interpreter.threads;
    f->interpreter.threads = &next;
    assert_int_equal(read_chain(f)->count, 3);
    assert_int_equal(thread->next_search, 0);
}

static void cycles_and_bad_pointers_end_the_walk(void **state)
{
    struct fixture *f = *state;
    f->frames[2].caller = f->frames;
    const struct frame_chain *chain = read_chain(f);
    assert_true(chain->is_cut);
    assert_int_equal(chain->count, MAX_CHAIN_FRAMES);

    f->frames[0].code = (const void *)8;
    f->frames[1].caller = (void *)(uintptr_t)-8;
    chain = read_chain(f);
    assert_true(chain->is_cut);
    assert_int_equal(chain->count, 2);
    assert_int_equal(chain->frames[0].stamp, 0);
    assert_int_equal(chain->frames[1].stamp, 101);

    f->own.tid = 0;
    f->own.next = &f->other;
    f->interpreter.next = &f->interpreter;
    assert_int_equal(read_chain(f)->origin, CHAIN_NOT_READ);
}

static void only_frames_that_two_reads_agree_on_are_kept(void **state)
{
    struct fixture *f = *state;
    const struct frame_chain *chain = read_chain(f);
    f->frames[0].position++;
    assert_true(chain_reader_confirm(&f->reader, &f->process, &f->record));
    assert_int_equal(chain->count, 3);

    /* The outermost has gone on to another call, which happens to look the same. */
    chain = read_chain(f);
    f->frames[2].position++;
    assert_false(chain_reader_confirm(&f->reader, &f->process, &f->record));
    assert_int_equal(chain->count, 2);
    assert_int_equal(chain->frames[0].code, 0);
    assert_int_equal(chain->frames[1].stamp, 102);
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FIXTURE(a_thread_is_found_by_its_id_or_by_its_pthread),
        WITH_FIXTURE(after_a_fork_only_the_main_thread_is_found_by_its_pthread),
        WITH_FIXTURE(a_thread_that_lost_its_frames_is_sought_among_the_newest_states),
        WITH_FIXTURE(cycles_and_bad_pointers_end_the_walk),
        WITH_FIXTURE(only_frames_that_two_reads_agree_on_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
