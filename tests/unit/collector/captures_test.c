/* Each runtime's reader, on what it read from real processes: see tests/capture/recorder.c. */
#include "core/base/io.h"
#include "tests/capture/capture.h"
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>

#define SUFFIX ".capture.gz"

static int find_captures(void **state)
{
    static glob_t found;
    *state = &found;
    return glob(TESTS_FOLDER "/captures/runtimes/*" SUFFIX, 0, NULL, &found);
}

static int forget_captures(void **state)
{
    globfree(*state);
    return 0;
}

static void assert_same_lines(const char *path, const char *expected, const char *actual)
{
    for (size_t line = 1; *expected || *actual; line++) {
        size_t wanted = strcspn(expected, "\n"), got = strcspn(actual, "\n");
        if (wanted != got || memcmp(expected, actual, got) != 0)
            fail_msg("%s:%zu is '%.*s', but the reader gave '%.*s'", path, line, (int)wanted,
                     expected, (int)got, actual);
        expected += wanted + (expected[wanted] != '\0');
        actual += got + (actual[got] != '\0');
    }
}

static void each_capture_gives_its_exact_stacks(void **state)
{
    const glob_t *found = *state;
    for (char **path = found->gl_pathv; *path; path++) {
        SCOPED(buffer_free) struct buffer bytes = { 0 };
        SCOPED(buffer_free) struct buffer expected = { 0 };
        SCOPED(buffer_free) struct buffer actual = { 0 };
        char text_path[PATH_MAX];
        snprintf(text_path, sizeof text_path, "%.*s.txt", (int)(strlen(*path) - strlen(SUFFIX)),
                 *path);
        assert_true(capture_load(&bytes, *path));
        assert_true(read_file(&expected, "%s", text_path));
        assert_non_null(strstr(buffer_text(&expected), "\n  * "));
        capture_replay(bytes.data, bytes.size, &actual);
        assert_same_lines(text_path, buffer_text(&expected), buffer_text(&actual));
    }
}

/* The sanitizers and the test's time limit do most of the checking. */
static void damaged_memory_costs_only_names(void **state)
{
    enum { ROUNDS = 24 };
    const glob_t *found = *state;
    for (char **path = found->gl_pathv; *path; path++) {
        SCOPED(buffer_free) struct buffer bytes = { 0 };
        assert_true(capture_load(&bytes, *path));
        size_t with_names = 0;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            SCOPED(buffer_free) struct buffer damaged = { 0 };
            SCOPED(buffer_free) struct buffer out = { 0 };
            buffer_add(&damaged, bytes.data, bytes.size);
            for (uint64_t i = 0; i < UINT64_C(1) << round / 2; i++) {
                uint64_t random = hash_mix(hash_mix(round, i), bytes.size);
                capture_damage(&damaged, (uint32_t)random, (uint8_t)i, (uint32_t)(random >> 32));
            }
            capture_replay(damaged.data, damaged.size, &out);
            with_names += strstr(buffer_text(&out), "\n  * ") != NULL;
        }
        assert_true(with_names >= ROUNDS / 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_capture_gives_its_exact_stacks),
        cmocka_unit_test(damaged_memory_costs_only_names),
    };
    return cmocka_run_group_tests(tests, find_captures, forget_captures);
}
