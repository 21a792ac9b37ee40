#include "tests/unit/unit.h"

#include "core/base/buffer.h"
#include "core/base/cursor.h"
#include "core/base/error.h"
#include "core/base/interner.h"

#include <errno.h>
#include <stdio.h>

TEST(errors_gather_context_and_never_overflow)
{
    struct error err;
    errno = ENOENT;
    error_errno(&err, "cannot open");
    error_prefix(&err, "a.%s", "hearth");
    error_append(&err, "; check the path");
    assert_string_equal(err.text,
                        "a.hearth: cannot open: No such file or directory; check the path");
    assert_int_equal(err.code, ENOENT);
    error_prefix(&err, "%2000s", "");
    assert_int_equal(strlen(err.text), sizeof err.text - 1);
}

TEST(map_keeps_other_keys_through_growth_and_removal)
{
    struct map map = { 0 };
    assert_int_equal(map_get(&map, 0), MAP_ABSENT);
    for (uint32_t i = 0; i < 5000; i++)
        assert_true(map_put(&map, (uint64_t)i << 12, i));
    for (uint32_t i = 0; i < 5000; i += 3)
        map_remove(&map, (uint64_t)i << 12);
    for (uint32_t i = 0; i < 5000; i++)
        assert_int_equal(map_get(&map, (uint64_t)i << 12), i % 3 ? i : MAP_ABSENT);
    assert_int_equal(map.count, 3333);
    map_free(&map);
}

TEST(interner_gives_equal_bytes_one_id_and_never_moves_them)
{
    struct interner strings = { 0 };
    assert_true(interner_append(&strings, "a\0b", 3));
    const char *first = strings.entries.items[0].bytes;
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 1; i < 20000; i++) {
            char text[16];
            assert_int_equal(interner_add(&strings, text, (size_t)sprintf(text, "%u", i)), i);
        }
    assert_int_equal(interner_add(&strings, "a\0b", 3), 0);
    assert_int_equal(interner_add(&strings, "a", 1), 20000);
    assert_ptr_equal(strings.entries.items[0].bytes, first);
    interner_free(&strings);
}

TEST(cursor_reads_what_the_buffer_wrote_and_an_overrun_sticks)
{
    struct buffer out = { 0 };
    buffer_add_varint(&out, UINT64_MAX);
    buffer_add_u32(&out, 0xdeadbeef);
    buffer_printf(&out, "%300s%c", "x", 0);
    buffer_add_text(&out, "ab");
    struct cursor in = cursor_over(out.data, out.size);
    assert_true(cursor_varint(&in) == UINT64_MAX);
    assert_int_equal(cursor_u32(&in), 0xdeadbeef);
    assert_int_equal(strlen(cursor_string(&in)), 300);
    assert_false(in.overrun);
    assert_null(cursor_bytes(&in, UINT64_MAX));
    assert_int_equal(cursor_u8(&in), 0);
    assert_true(in.overrun);
    buffer_free(&out);
}

TEST(upper_bound_counts_keys_up_to_the_one_given)
{
    struct range {
        uint32_t padding;
        uint64_t start;
    };
    VEC(struct range) ranges = { 0 };
    assert_int_equal(vec_upper_bound(&ranges, start, 5), 0);
    for (uint64_t start = 10; start <= 30; start += 10)
        assert_true(vec_push(&ranges, (struct range){ .start = start }));
    assert_int_equal(vec_upper_bound(&ranges, start, 9), 0);
    assert_int_equal(vec_upper_bound(&ranges, start, 20), 2);
    assert_int_equal(vec_upper_bound(&ranges, start, UINT64_MAX), 3);
    vec_free(&ranges);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_gather_context_and_never_overflow),
        cmocka_unit_test(map_keeps_other_keys_through_growth_and_removal),
        cmocka_unit_test(interner_gives_equal_bytes_one_id_and_never_moves_them),
        cmocka_unit_test(cursor_reads_what_the_buffer_wrote_and_an_overrun_sticks),
        cmocka_unit_test(upper_bound_counts_keys_up_to_the_one_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
