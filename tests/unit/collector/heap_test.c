/* The library of --heap and the recorder's reader in one process, where the sanitizers see both.
 * The hooks are left out, since a sanitizer has its own in their place. */
#include "tests/unit/unit.h"

#include "collector/sources/heap/message_reader.h"
#include "collector/sources/heap/preload/sampler.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

enum {
    CHUNKS = 256,
    THREADS = 4,
    BLOCKS = 3000,
    FRAME_WORDS = 40,
    MAX_DEPTH = 16,
    MAX_UNREAD = 500
};

static struct heap_area *area;
static struct message_reader reader;
static void *_Atomic mailbox;
static atomic_int finished, unread;

static int start_library(void **state)
{
    (void)state;
    area = mmap(NULL, (size_t)(CHUNKS + 1) * HEAP_CHUNK_BYTES, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *area = (struct heap_area){ .rate = 1, .chunk_count = CHUNKS };
    reader = (struct message_reader){ area, CHUNKS };
    sampler_start(area, 0);
    return 0;
}

static int free_reader(void **state)
{
    (void)state;
    message_reader_free(&reader);
    return 0;
}

/* Each frame has the block's size in it, with a mark, so that a stale line of the stack shows. */
static uint64_t mark_of(uint64_t size)
{
    return size | UINT64_C(0x5eed) << 48;
}

static NOT_INLINED __attribute__((no_sanitize("address"))) void *allocate_below(size_t size,
                                                                                size_t depth)
{
    volatile uint64_t frame[FRAME_WORDS];
    for (size_t i = 0; i < FRAME_WORDS; i++)
        frame[i] = mark_of(size);
    void *block = depth ? allocate_below(size, depth - 1) : calloc(1, size);
    if (!depth)
        note_allocation(block, size);
    return frame[0] ? block : NULL;
}

static void release(void *block)
{
    if (sampler_may_have(block))
        note_free(block);
    free(block);
}

static void *hand_blocks_over(void *unused)
{
    for (size_t size = 1; size <= BLOCKS; size++) {
        release(atomic_exchange(&mailbox, allocate_below(size, size % MAX_DEPTH)));
        for (unread++; unread > MAX_UNREAD;)
            sched_yield();
    }
    finished++;
    return unused;
}

struct tally {
    struct map live;
    size_t allocations, frees;
};

static void check_stack(const struct heap_event *event)
{
    size_t marks = 0;
    for (size_t at = 0; at + sizeof(uint64_t) <= event->stack_size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, event->stack + at, sizeof word);
        marks += word == mark_of(event->allocation.size);
    }
    assert_true(marks >= (event->allocation.size % MAX_DEPTH + 1) * FRAME_WORDS);
}

static void read_events(struct tally *tally)
{
    struct heap_event event;
    while (message_reader_next(&reader, UINT64_MAX, &event)) {
        bool is_free = event.kind == HEAP_FREE;
        uint64_t address = is_free ? event.release.address : event.allocation.address;
        assert_int_equal(map_get(&tally->live, address) != MAP_ABSENT, is_free);
        if (is_free) {
            map_remove(&tally->live, address);
            tally->frees++;
        } else {
            check_stack(&event);
            assert_true(map_put(&tally->live, address, 0));
            tally->allocations++;
            unread--;
        }
    }
}

static void threads_that_free_each_others_blocks_are_read_in_order(void **state)
{
    (void)state;
    struct tally tally = { 0 };
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, hand_blocks_over, NULL), 0);
    while (finished < THREADS)
        read_events(&tally);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    release(mailbox);
    read_events(&tally);
    assert_int_equal(tally.allocations, THREADS * BLOCKS);
    assert_int_equal(tally.frees, THREADS * BLOCKS);
    assert_int_equal(area->dropped_allocations + area->dropped_frees + reader.malformed, 0);
    map_free(&tally.live);
}

static void without_a_reader_allocations_are_dropped_before_frees(void **state)
{
    (void)state;
    SCOPED(vec_release) VEC(void *) blocks = { 0 };
    struct tally tally = { 0 };
    while (area->dropped_allocations < 10) {
        size_t size = 1 + blocks.count % BLOCKS;
        assert_true(vec_push(&blocks, allocate_below(size, size % MAX_DEPTH)));
    }
    vec_each(block, &blocks)
        release(*block);
    read_events(&tally);
    release(allocate_below(MAX_DEPTH - 1, MAX_DEPTH - 1));
    read_events(&tally);
    assert_int_equal(tally.allocations, blocks.count + 1 - area->dropped_allocations);
    assert_int_equal(tally.frees, tally.allocations);
    assert_int_equal(area->dropped_frees, 0);
    map_free(&tally.live);
}

static void the_set_holds_more_blocks_than_its_first_levels(void **state)
{
    (void)state;
    static struct block_set set;
    enum { COUNT = 100000, DISTANCE = 4096 }; /* which saturates some of the filter's counts */
    for (uintptr_t i = 1; i <= COUNT; i++)
        assert_true(block_set_add(&set, (void *)(i * DISTANCE)));
    for (uintptr_t i = 1; i <= COUNT; i++) {
        void *block = (void *)(i * DISTANCE);
        assert_true(block_set_may_have(&set, block) && block_set_remove(&set, block));
        assert_false(block_set_remove(&set, block));
    }
}

static void a_program_that_scribbles_on_the_chunks_is_survived(void **state)
{
    (void)state;
    struct heap_event event;
    uint64_t random = 0;
    for (int round = 0; round < 2000; round++) {
        struct heap_chunk *chunk = heap_chunk_at(area, 100);
        size_t used = 0;
        for (int i = 0; i < 8; i++) {
            random = hash_mix(random, (uint64_t)round);
            struct heap_message head = { .time = 1,
                                         .position = (uint32_t)(random >> 32) >> random % 32,
                                         .kind = random / 32 % 9,
                                         .body_size = random / 512 % 24 * 8 };
            memcpy(chunk->bytes + used, &head, sizeof head);
            memset(chunk->bytes + used + sizeof head, (int)(random >> 20), head.body_size);
            used += sizeof head + head.body_size;
        }
        chunk->committed = (uint32_t)(used - random % 20) | HEAP_CHUNK_IS_FULL;
        area->taken[1] |= UINT64_C(1) << 36;
        while (message_reader_next(&reader, UINT64_MAX, &event))
            if (event.kind == HEAP_ALLOCATE)
                assert_in_range(event.stack_size, 0, 2 * HEAP_MAX_STACK);
        assert_false(area->taken[1] >> 36 & 1);
    }
    assert_true(reader.malformed > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_free_each_others_blocks_are_read_in_order),
        cmocka_unit_test(without_a_reader_allocations_are_dropped_before_frees),
        cmocka_unit_test(the_set_holds_more_blocks_than_its_first_levels),
        cmocka_unit_test(a_program_that_scribbles_on_the_chunks_is_survived),
    };
    return cmocka_run_group_tests(tests, start_library, free_reader);
}
