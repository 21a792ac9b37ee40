#include "tests/unit/unit.h"

#include "collector/live/forgetting.h"
#include "collector/live/profile_stream.h"
#include "core/base/io.h"
#include "core/formats/import/load.h"
#include "core/profile/naming.h"

enum { ROUNDS = 4, SAMPLES = 3000, DEPTH = 20 };

/* Its frames spell out the number, with the highest bit at the leaf. */
static stack_id stack_of_number(struct builder *builder, uint32_t number)
{
    stack_id stack = 0;
    for (int bit = 0; bit < DEPTH; bit++)
        stack = builder_marker(builder, stack, number >> bit & 1 ? "1" : "0");
    return stack;
}

static uint32_t number_of_stack(const struct profile *p, stack_id stack)
{
    uint32_t number = 0, depth = 0;
    for (; stack; stack = p->stacks.items[stack].caller, depth++) {
        function_id function = profile_physical_function(p, p->stacks.items[stack].location);
        number = number * 2 + (profile_string(p, p->functions.items[function].linkage_name)[0] & 1);
    }
    assert_int_equal(depth, DEPTH);
    return number;
}

TEST(stacks_survive_and_totals_stay_exact)
{
    struct error err;
    SCOPED(profile_release) struct profile *live = profile_new();
    SCOPED(builder_free) struct builder builder = { live };
    SCOPED(close_fd) int fd = temp_file_open(TEMP_ON_DISK_OR_IN_MEMORY);
    SCOPED(profile_stream_close) struct profile_stream stream = { 0 };
    builder_event(&builder, (struct event){ .columns = SAMPLE_TIME });
    assert_true(profile_stream_open(&stream, &builder, fd, &err));
    for (uint32_t round = 0; round < ROUNDS; round++) {
        for (uint32_t i = 0; i < SAMPLES; i++) {
            uint32_t number = i % 3 ? round * SAMPLES + i : 7;
            builder_sample(&builder, 0,
                           &(struct sample){ stack_of_number(&builder, number), 10, number });
        }
        builder_row(&builder, TABLE_WAKEUPS,
                    &(struct wakeup){ .time = round, .stack = stack_of_number(&builder, round) });
        assert_true(profile_stream_flush(&stream, &err));
        SCOPED(old_rows_free) struct old_rows old = { 0 };
        assert_true(old_rows_take(&old, &builder, FORGET_STACKS));
        profile_stream_carry_over(&stream, &old.copier);
        assert_true(stream.totals.count <= 1025);
    }
    assert_true(profile_stream_finish(&stream, &err));
    int64_t count = 0, weight = 0, of_seven = 0;
    const struct samples *totals = &live->events.items[0].samples;
    for (size_t row = 0; row < totals->rows; row++) {
        count += totals->count[row];
        weight += totals->weight[row];
        of_seven += number_of_stack(live, totals->stack[row]) == 7 ? totals->count[row] : 0;
    }
    assert_int_equal(count, ROUNDS * SAMPLES);
    assert_int_equal(weight, 10 * count);
    assert_int_equal(of_seven, count / 3 + 1);

    SCOPED(buffer_free) struct buffer bytes = { 0 };
    assert_true(lseek(fd, 0, SEEK_SET) == 0 && read_all(fd, &bytes));
    SCOPED(profile_release)
    struct profile *read = profile_load_memory(bytes.data, bytes.size, NULL, &err);
    assert_non_null(read);
    const struct samples *samples = &read->events.items[0].samples;
    assert_int_equal(samples->rows, count);
    for (size_t row = 0; row < samples->rows; row++)
        assert_int_equal(number_of_stack(read, samples->stack[row]), samples->time[row]);
    assert_int_equal(read->wakeups.count, ROUNDS);
    vec_each(wakeup, &read->wakeups)
        assert_int_equal(number_of_stack(read, wakeup->stack), wakeup->time);
}

static location_id script_at(struct builder *builder, uint32_t generation, const char *name)
{
    struct location location = { .generation = generation };
    location.module = builder_module(builder, (struct module){ .kind = MODULE_JIT });
    location.frame =
        frame_of_function(builder, function_of_text(builder, location.module, name, name));
    return builder_location(builder, location);
}

static const char *name_at(const struct profile *p, location_id location)
{
    return profile_string(p, p->functions.items[profile_physical_function(p, location)].name);
}

TEST(a_carried_stack_lends_its_names_to_no_new_code)
{
    SCOPED(profile_release) struct profile *live = profile_new();
    SCOPED(builder_free) struct builder builder = { live };
    builder_string(&builder, "forgotten");
    stack_id wait = builder_stack(&builder, 0, script_at(&builder, 1, "waiting"));
    size_t strings = live->strings.entries.count;
    SCOPED(old_rows_free) struct old_rows old = { 0 };
    assert_true(old_rows_take(&old, &builder, FORGET_NAMES));
    wait = copy_id(&old.copier, TABLE_STACKS, wait);
    assert_int_equal(live->strings.entries.count, strings - 1);
    assert_string_equal(name_at(live, script_at(&builder, 1, "new")), "new");
    assert_string_equal(name_at(live, live->stacks.items[wait].location), "waiting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_survive_and_totals_stay_exact),
        cmocka_unit_test(a_carried_stack_lends_its_names_to_no_new_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
