#include "tests/unit/unit.h"

#include "collector/sources/bpf/assembly.h"
#include "collector/sources/bpf/loader.h"
#include "collector/unwind/arch.h"

enum { TID = 7, PID = 5, SP = 0x7f0010, KB = 1024 };

/* Adds a piece of the stack whose bytes are `text`. */
static void add_piece(struct copy_assembly *assembly, struct piece_header piece, const char *text)
{
    struct __attribute__((packed, aligned(8))) {
        struct perf_event_header header;
        uint64_t id;
        uint32_t pid, tid;
        uint64_t time, cpu;
        uint32_t raw_size;
        struct piece_header piece;
        char bytes[12];
    } sample = { .header = { PERF_RECORD_SAMPLE, 0, sizeof sample }, .tid = TID };
    piece.sp = SP;
    piece.kind = PIECE_OF_STACK;
    piece.size = (uint32_t)strlen(text);
    sample.raw_size = sizeof piece + sizeof sample.bytes;
    sample.piece = piece;
    memcpy(sample.bytes, text, piece.size);
    copy_assembly_add(assembly, (const void *)&sample);
}

static struct sample_record take(struct copy_assembly *assembly, uint32_t tid, uint32_t event,
                                 uint64_t sp)
{
    const struct arch *arch = arch_native();
    struct record record = { .tid = tid, .event = event };
    record.sample.register_mask = UINT64_C(1) << arch->sample_index[arch->sp];
    record.sample.registers = &sp;
    copy_assembly_fill(assembly, &record);
    record.sample.registers = NULL;
    return record.sample;
}

static const struct piece_header whole = { .wanted_bytes = 4, .flags = PIECE_IS_LAST };

TEST(pieces_are_joined_and_gaps_are_marked)
{
    SCOPED(copy_assembly_free) struct copy_assembly assembly = { 0 };
    add_piece(&assembly, (struct piece_header){ 0 }, "ab");
    add_piece(
        &assembly,
        (struct piece_header){ .wanted_bytes = 9, .offset = 3, .index = 1, .flags = PIECE_IS_LAST },
        "z");
    struct sample_record sample = take(&assembly, TID, 0, SP);
    assert_int_equal(sample.stack_size, 4);
    assert_memory_equal(sample.stack, "ab\xa5z", 4);
    assert_true(sample.stack_has_gaps && sample.stack_ended_early);
}

TEST(a_copy_serves_only_its_own_sample)
{
    SCOPED(copy_assembly_free) struct copy_assembly assembly = { 0 };
    add_piece(&assembly, whole, "abcd");
    assert_int_equal(take(&assembly, TID + 1, 0, SP).stack_size, 0);
    assert_int_equal(take(&assembly, TID, 0, SP + 8).stack_size, 0);
    assert_int_equal(take(&assembly, TID, 0, SP).stack_size, 4);
    assert_int_equal(take(&assembly, TID, 0, SP).stack_size, 0);
    assert_int_equal(take(&assembly, TID, 1, SP).stack_size, 4); /* the event that it interrupted */
    assert_int_equal(take(&assembly, TID, 0, SP).stack_size, 0);
}

TEST(an_incomplete_copy_serves_no_sample)
{
    SCOPED(copy_assembly_free) struct copy_assembly assembly = { 0 };
    add_piece(&assembly, (struct piece_header){ 0 }, "ab");
    assert_true(take(&assembly, TID, 0, SP).stack_shortened);
    add_piece(&assembly, (struct piece_header){ .offset = 2, .index = 2, .flags = PIECE_IS_LAST },
              "cd");
    assert_int_equal(take(&assembly, TID, 0, SP).stack_size, 0);
    add_piece(&assembly, whole, "abcd");
    copy_assembly_discard(&assembly);
    assert_int_equal(take(&assembly, TID, 0, SP).stack_size, 0);
}

static uint32_t hinted_size(const struct stack_hints *hints, uint64_t sp)
{
    uint32_t reach = stack_hints_reach(hints, PID, sp);
    return reach - MIN(reach, (uint32_t)(sp % STACK_REGION_BYTES));
}

TEST(a_hint_grows_until_the_stack_ends_and_then_fits_it)
{
    static struct stack_hints hints;
    stack_hints_note_end(&hints, PID, SP, 64 * KB, KB);
    assert_int_equal(hinted_size(&hints, SP), 0);
    stack_hints_note_short(&hints, PID, SP, 64 * KB, 0);
    assert_int_equal(hinted_size(&hints, SP), 512 * KB);
    assert_int_equal(stack_hints_reach(&hints, PID + 1, SP), 0);
    stack_hints_note_end(&hints, PID, SP, 512 * KB, 300 * KB);
    assert_int_equal(hinted_size(&hints, SP), 304 * KB);
    assert_int_equal(hinted_size(&hints, SP + 200 * KB), 104 * KB);
}

TEST(a_stack_beyond_the_cap_gets_no_more_long_copies)
{
    static struct stack_hints hints;
    stack_hints_note_short(&hints, PID, SP, 64 * KB, SP + MAX_DEEP_COPY);
    assert_int_equal(hinted_size(&hints, SP), 0);
    stack_hints_note_short(&hints, PID, SP, 512 * KB, 0);
    assert_int_equal(hinted_size(&hints, SP), MAX_DEEP_COPY);
    stack_hints_note_short(&hints, PID, SP, MAX_DEEP_COPY, 0);
    stack_hints_note_short(&hints, PID, SP, 64 * KB, 0);
    assert_int_equal(hinted_size(&hints, SP), 0);
}

TEST(kernels_that_may_deadlock_are_recognised)
{
    assert_true(kernel_may_deadlock("5.19.0-46-generic", "#47-Ubuntu SMP"));
    assert_true(kernel_may_deadlock("6.1.25-37.47.amzn2023.x86_64", "#1 SMP"));
    assert_true(kernel_may_deadlock("6.2.0-39-generic", "#40-Ubuntu SMP"));
    assert_true(kernel_may_deadlock("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
    assert_false(kernel_may_deadlock("6.1.0-18-amd64", "#1 SMP Debian 6.1.76-1 (2024-02-01)"));
    assert_false(kernel_may_deadlock("5.14.0-427.el9.x86_64", "#1 SMP"));
    assert_false(kernel_may_deadlock("6.4-rc1", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_are_joined_and_gaps_are_marked),
        cmocka_unit_test(a_copy_serves_only_its_own_sample),
        cmocka_unit_test(an_incomplete_copy_serves_no_sample),
        cmocka_unit_test(a_hint_grows_until_the_stack_ends_and_then_fits_it),
        cmocka_unit_test(a_stack_beyond_the_cap_gets_no_more_long_copies),
        cmocka_unit_test(kernels_that_may_deadlock_are_recognised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
