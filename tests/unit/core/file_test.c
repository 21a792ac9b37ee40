#include "tests/unit/unit.h"

#include "core/base/cursor.h"
#include "core/formats/import/load.h"
#include "core/profile/builder.h"
#include "core/profile/file/format.h"
#include "core/profile/file/reader.h"
#include "core/profile/file/writer.h"

#include <stdio.h>

enum { ALL_COLUMNS = 127, ROUNDS = 3, SAMPLES_A_ROUND = 40 };

static uint32_t random_below(unsigned *seed, size_t limit)
{
    return (uint32_t)((size_t)rand_r(seed) % limit);
}

static frame_id random_frame(struct builder *b, unsigned *seed, module_id module)
{
    char name[16];
    snprintf(name, sizeof name, "f%u", random_below(seed, 30));
    string_id text = builder_string(b, name);
    struct frame frame = { builder_function(b, (struct function){ module, text, text, 0 }), text,
                           random_below(seed, 9), 3, 1 };
    frame.inlined_into = random_below(seed, b->profile->frames.count);
    return builder_frame(b, frame);
}

/* Touches every table and column, and renames locations that are already written. */
static void grow(struct builder *b, unsigned *seed, size_t samples)
{
    struct profile *p = b->profile;
    string_id text = builder_bytes(b, "odd\0\xff", 5);
    if (p->events.count == 0) {
        builder_event(b, (struct event){ text, text, 3, ALL_COLUMNS, 999, UINT64_MAX });
        builder_event(b, (struct event){ .name = text });
    }
    module_id module = builder_module(b, (struct module){ text, text, text, MODULE_USER, 1 });
    thread_id thread = builder_thread(
        b, (struct thread){ builder_process(b, (struct process){ 7, text }), 8, text });
    for (size_t i = 0; i < samples; i++) {
        struct location place = { UINT64_MAX - random_below(seed, 60), module, 2 };
        place.frame = random_frame(b, seed, module);
        stack_id stack =
            builder_stack(b, random_below(seed, p->stacks.count), builder_location(b, place));
        struct sample sample = {
            stack, i % 2 ? INT64_MIN : rand_r(seed), rand_r(seed), 5, 2, 1, thread, text
        };
        struct sample_label labels[] = { { 0, text, text, text, LABEL_IS_NUMBER }, { .key = 1 } };
        sample.labels = builder_labels(b, labels, i % 3);
        builder_sample(b, i % 4 == 3, &sample);
        assert_true(
            vec_push(&p->code, (struct code){ 0x1000, 0, text, MACHINE_AARCH64, CODE_HAS_LINES }));
        assert_true(vec_push(&p->sources, (struct source_text){ text, 7, 5, text, 1 }));
    }
    builder_rename(b, 1, random_frame(b, seed, module));
    builder_loss(b, (struct loss){ 5, 6, LOSS_SAMPLES });
    builder_notice(b, "kind", "text", "remedy");
    builder_fact_number(b, "negative", -(int64_t)p->facts.count);
    assert_true(
        vec_push(&p->thread_states, (struct thread_state){ 1, 2, thread, THREAD_SLEEPING, 1, 1 }));
    assert_true(vec_push(&p->wakeups, (struct wakeup){ 9, thread, thread }));
    assert_true(
        vec_push(&p->process_facts, (struct process_fact){ 9, 5, 1, 1, PROCESS_TITLE, text }));
    assert_true(vec_push(&p->gauges, (struct gauge){ 9, INT64_MAX, 1, GAUGE_RSS }));
    assert_true(vec_push(&p->frees, (struct heap_free){ 9, 3, INT64_MAX, 1 }));
    assert_true(vec_push(&p->counters, (struct counter){ text, 1, 2, 3 }));
    assert_true(vec_push(&p->runs, (struct run){ .number = 1, .status = 139, .peak_rss = 4096 }));
    assert_false(b->failed);
}

static struct profile *write_in_rounds(struct buffer *file, size_t samples_a_round)
{
    struct error err;
    unsigned seed = 1;
    SCOPED(builder_free) struct builder builder = { .profile = profile_new() };
    struct file_writer *writer = file_writer_new(builder.profile);
    for (int round = 0; round < ROUNDS; round++) {
        grow(&builder, &seed, samples_a_round);
        assert_true(file_writer_flush(writer, file, &err));
    }
    assert_true(file_writer_finish(writer, file, &err));
    file_writer_free(writer);
    return builder.profile;
}

static void assert_same_cells(struct cell_block a, struct cell_block b)
{
    assert_int_equal(a.rows, b.rows);
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        const struct cells *x = &a.columns[i], *y = &b.columns[i];
        assert_int_equal(!x->first, !y->first);
        for (size_t row = 0; x->first && x->column.type != COLUMN_DERIVED && row < a.rows; row++)
            assert_memory_equal(x->first + row * x->stride, y->first + row * y->stride,
                                x->column.width);
    }
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
    assert_int_equal(a->strings.entries.count, b->strings.entries.count);
    for (string_id id = 0; id < a->strings.entries.count; id++)
        assert_memory_equal(profile_string(a, id), profile_string(b, id),
                            a->strings.entries.items[id].size + 1);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = &profile_tables[id];
        struct any_vec x = *table_vector(a, id), y = *table_vector(b, id);
        assert_true(x.count > table->reserved_rows);
        assert_same_cells(cells_of_rows(table, x.items, x.count),
                          cells_of_rows(table, y.items, y.count));
    }
    for (size_t i = 0; i < a->events.count; i++) {
        const struct samples *x = &a->events.items[i].samples, *y = &b->events.items[i].samples;
        assert_same_cells(cells_of_samples(x, 0, x->rows), cells_of_samples(y, 0, y->rows));
    }
}

static size_t total_rows(const struct profile *profile)
{
    size_t rows = 0;
    vec_each(event, &profile->events)
        rows += event->samples.rows;
    return rows;
}

TEST(every_table_survives_even_when_it_spans_chunks)
{
    struct error err;
    SCOPED(buffer_free) struct buffer rounds = { 0 }, whole = { 0 };
    SCOPED(profile_release) struct profile *written = write_in_rounds(&rounds, CHUNK_MAX_ROWS / 2);
    assert_true(profile_encode(written, &whole, &err));
    SCOPED(profile_release)
    struct profile *a = profile_load_memory(rounds.data, rounds.size, NULL, &err);
    SCOPED(profile_release)
    struct profile *b = profile_load_memory(whole.data, whole.size, NULL, &err);
    assert_same_profile(written, a);
    assert_same_profile(written, b);
    assert_int_equal(a->ending, PROFILE_WHOLE);
}

TEST(every_prefix_is_a_profile_that_knows_it_is_unfinished)
{
    struct error err;
    SCOPED(buffer_free) struct buffer file = { 0 };
    SCOPED(profile_release) struct profile *written = write_in_rounds(&file, SAMPLES_A_ROUND);
    SCOPED(profile_release) struct profile *read = profile_new();
    struct file_reader *reader = file_reader_new(read);
    for (size_t i = 0; i < file.size; i++) {
        assert_int_equal(read->ending, PROFILE_UNFINISHED);
        assert_true(file_reader_feed(reader, file.data + i, 1, &err));
    }
    assert_int_equal(read->ending, PROFILE_WHOLE);
    assert_same_profile(written, read);
    file_reader_free(reader);
    assert_null(profile_load_memory(file.data, 20, NULL, &err));
    assert_contains(err.text, "truncated at byte 20");
}

TEST(a_flipped_byte_never_passes_as_a_whole_file)
{
    struct error err;
    SCOPED(buffer_free) struct buffer file = { 0 };
    profile_free(write_in_rounds(&file, SAMPLES_A_ROUND));
    size_t max_rows = 0;
    for (size_t i = 0; i < file.size; i++) {
        file.data[i] ^= 0x10;
        SCOPED(profile_release)
        struct profile *read = profile_load_memory(file.data, file.size, NULL, &err);
        file.data[i] ^= 0x10;
        assert_true(!read || (read->ending != PROFILE_WHOLE && read->ending_offset <= i));
        max_rows = read ? MAX(max_rows, total_rows(read)) : max_rows;
    }
    assert_int_equal(max_rows, ROUNDS * SAMPLES_A_ROUND);
}

TEST(unknown_chunks_are_skipped_and_a_newer_version_is_named)
{
    struct error err;
    SCOPED(buffer_free) struct buffer file = { 0 }, later = { 0 };
    SCOPED(profile_release) struct profile *written = write_in_rounds(&file, SAMPLES_A_ROUND);
    uint8_t chunk[] = "NEW!\3\0\0\0....abc";
    uint32_t checksum = htole32(chunk_checksum(chunk, 3));
    memcpy(chunk + 8, &checksum, sizeof checksum);
    buffer_add(&later, file.data, FILE_HEADER_SIZE);
    buffer_add(&later, chunk, sizeof chunk - 1);
    buffer_add(&later, file.data + FILE_HEADER_SIZE, file.size - FILE_HEADER_SIZE);
    SCOPED(profile_release)
    struct profile *read = profile_load_memory(later.data, later.size, NULL, &err);
    assert_same_profile(written, read);

    later.data[FILE_MAGIC_SIZE] = 9;
    assert_null(profile_load_memory(later.data, later.size, NULL, &err));
    assert_contains(err.text, "format version 9");
}

TEST(an_id_beyond_its_table_is_refused)
{
    for (int fault = 0; fault < 3; fault++) {
        struct error err;
        SCOPED(buffer_free) struct buffer ignored = { 0 }, file = { 0 };
        SCOPED(profile_release) struct profile *p = write_in_rounds(&ignored, SAMPLES_A_ROUND);
        if (fault == 0)
            p->events.items[0].samples.stack[0] = (stack_id)p->stacks.count;
        else if (fault == 1)
            p->frames.items[2].inlined_into = 2;
        else
            p->stacks.items[2].caller = 2;
        assert_true(profile_encode(p, &file, &err));
        assert_null(profile_load_memory(file.data, file.size, NULL, &err));
        assert_contains(err.text, "breaks the .hearth format");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_table_survives_even_when_it_spans_chunks),
        cmocka_unit_test(every_prefix_is_a_profile_that_knows_it_is_unfinished),
        cmocka_unit_test(a_flipped_byte_never_passes_as_a_whole_file),
        cmocka_unit_test(unknown_chunks_are_skipped_and_a_newer_version_is_named),
        cmocka_unit_test(an_id_beyond_its_table_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
