/* Real recordings, cut at every length and with each byte flipped. Each gives a clear error, or
 * the chunks before the damage as a profile that says it is not whole and on which every query
 * runs. */
#include "tests/unit/core/every_query.h"

#include "core/base/cursor.h"
#include "core/formats/import/load.h"
#include "core/profile/file/format.h"

static const char *const paths[] = { "fixtures/version1.hearth", "fixtures/version1-wall.hearth" };

static size_t stored_size(const uint8_t *chunk)
{
    struct cursor size = cursor_over(chunk + CHUNK_KIND_SIZE, sizeof(uint32_t));
    return cursor_u32(&size);
}

static void run_every_query(const struct profile *profile)
{
    for (const char *const *name = query_names(); *name; name++) {
        struct error err = { 0 };
        SCOPED(buffer_free) struct buffer reply = { 0 };
        const char *query = strstr(*name, "source")         ? "base-time=0,0.02&function=main"
                            : strstr(*name, "diff")         ? "base-time=0,0.02"
                            : strcmp(*name, "callers") == 0 ? "function=main"
                                                            : "";
        assert_true(query_into(profile, *name, query, &reply, &err) || err.text[0]);
    }
}

static struct profile *open_or_refuse(const uint8_t *bytes, size_t size)
{
    struct error err = { 0 };
    SCOPED(free_pointer) uint8_t *tight = malloc(size + !size); /* so that ASan sees an overrun */
    assert_non_null(tight);
    struct profile *profile = profile_load_memory(memcpy(tight, bytes, size), size, NULL, &err);
    assert_true(profile || err.text[0]);
    return profile;
}

static void assert_samples_begin(const struct profile *part, const struct profile *whole)
{
    assert_in_range(part->events.count, 1, whole->events.count);
    for (size_t e = 0; e < part->events.count; e++) {
        const struct samples *some = &part->events.items[e].samples;
        const struct samples *all = &whole->events.items[e].samples;
        assert_in_range(some->rows, 0, all->rows);
        for (size_t row = 0; row < some->rows; row++)
            assert_true(some->stack[row] == all->stack[row] &&
                        some->weight[row] == all->weight[row] && some->time[row] == all->time[row]);
    }
}

/* Where the chunk that holds the byte begins. */
static size_t chunk_around(const struct buffer *file, size_t byte)
{
    size_t at = FILE_HEADER_SIZE;
    while (at + CHUNK_HEADER_SIZE + stored_size(file->data + at) <= byte)
        at += CHUNK_HEADER_SIZE + stored_size(file->data + at);
    return at;
}

static void damage_each_byte(bool cut)
{
    for (size_t p = 0; p < COUNT_OF(paths); p++) {
        SCOPED(buffer_free) struct buffer file = file_in_tests(paths[p]);
        SCOPED(profile_release) struct profile *whole = open_or_refuse(file.data, file.size);
        assert_non_null(whole);
        uint64_t queried_up_to = 0;
        for (size_t i = 0; i < file.size; i++) {
            uint8_t bit = cut ? 0 : (uint8_t)(1 << i % 8);
            file.data[i] ^= bit;
            SCOPED(profile_release)
            struct profile *profile = open_or_refuse(file.data, cut ? i : file.size);
            file.data[i] ^= bit;
            if (!profile) {
                assert_int_equal(queried_up_to, 0); /* only damage before the events is fatal */
                continue;
            }
            assert_int_not_equal(profile->ending, PROFILE_WHOLE);
            assert_int_equal(profile->ending_offset, chunk_around(&file, i));
            assert_samples_begin(profile, whole);
            if (profile->ending_offset != queried_up_to)
                run_every_query(profile);
            queried_up_to = profile->ending_offset;
        }
        assert_true(queried_up_to > file.size / 2);
    }
}

TEST(cut_at_every_length)
{
    damage_each_byte(true);
}

TEST(each_byte_flipped)
{
    damage_each_byte(false);
}

/* Such a file may pass as whole. Each one that opens costs all the queries, so this takes only some
 * of the bytes unless EVERY_BYTE is set. */
TEST(flipped_under_a_right_checksum)
{
    size_t step = getenv("EVERY_BYTE") ? 1 : 61, opened = 0;
    for (size_t p = 0; p < COUNT_OF(paths); p++) {
        SCOPED(buffer_free) struct buffer file = file_in_tests(paths[p]);
        for (size_t at = FILE_HEADER_SIZE; at < file.size;) {
            uint8_t *chunk = file.data + at, *stored = chunk + CHUNK_HEADER_SIZE;
            size_t size = stored_size(chunk);
            for (size_t i = at % step; i < size; i += step) {
                for (int pass = 0; pass < 2; pass++) { /* the second undoes the first */
                    stored[i] ^= (uint8_t)(1 << i % 8);
                    uint32_t checksum = htole32(chunk_checksum(chunk, size));
                    memcpy(stored - sizeof checksum, &checksum, sizeof checksum);
                    SCOPED(profile_release)
                    struct profile *profile = pass ? NULL : open_or_refuse(file.data, file.size);
                    if (profile)
                        run_every_query(profile);
                    opened += profile != NULL;
                }
            }
            at += CHUNK_HEADER_SIZE + size;
        }
    }
    assert_true(opened > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_at_every_length),
        cmocka_unit_test(each_byte_flipped),
        cmocka_unit_test(flipped_under_a_right_checksum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
