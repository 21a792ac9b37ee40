/* Fails each allocation in turn: once, and from then on. A round must give the very bytes of an
 * undisturbed one, or say that memory ran out. The sanitized build sees leaks and stray accesses.
 */
#include "tests/unit/core/every_query.h"

#include "core/formats/import/load.h"
#include "core/profile/file/writer.h"
#include "core/profile/merge/merge.h"
#include "core/profile/redact.h"

#include <errno.h>

static struct {
    size_t calls, at; /* nothing fails while `at` is 0 */
    bool lasting;
} fault;

static bool fails(void)
{
    fault.calls++;
    if (!fault.at || (fault.lasting ? fault.calls < fault.at : fault.calls != fault.at))
        return false;
    errno = ENOMEM;
    return true;
}

/* The linker's --wrap sends the product's calls here. */
/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming,*-macro-parentheses) */
#define WRAP(name, parameters, arguments)                \
    void *__real_##name parameters;                      \
    void *__wrap_##name parameters;                      \
    void *__wrap_##name parameters                       \
    {                                                    \
        return fails() ? NULL : __real_##name arguments; \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))
/* NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming,*-macro-parentheses) */

struct work {
    bool (*run)(const struct work *work, struct buffer *out, struct error *err);
    const char *name, *query;
    const struct profile *profile, *other;
    struct buffer input;
};

/* False if the work is refused even with all the memory that it wants. */
static bool sweep(struct work work)
{
    struct error err = { 0 };
    SCOPED(buffer_free) struct buffer right = { 0 };
    if (!work.run(&work, &right, &err))
        return false;
    size_t refusals = 0, wrong = 0;
    for (int lasting = 0; lasting < 2; lasting++) {
        for (size_t at = 1;; at++) {
            SCOPED(buffer_free) struct buffer out = { 0 };
            err = (struct error){ 0 };
            fault = (typeof(fault)){ 0, at, lasting };
            bool done = work.run(&work, &out, &err);
            fault.at = 0;
            refusals += !done;
            if (done ? out.size != right.size ||
                           (out.size && memcmp(out.data, right.data, out.size) != 0)
                     : err.code != ENOMEM || !strstr(err.text, "memory")) {
                print_error("%s?%s, allocation %zu%s: %s\n", work.name,
                            work.query ? work.query : "", at, lasting ? " and on" : "",
                            done ? "a wrong answer" : err.text);
                wrong++;
            }
            if (fault.calls < at)
                break;
        }
    }
    assert_int_equal(wrong, 0);
    assert_true(refusals > 0);
    return true;
}

static bool save(struct profile *made, struct buffer *out, struct error *err)
{
    SCOPED(profile_release) struct profile *profile = made;
    return profile && profile_encode(profile, out, err);
}

static bool query(const struct work *work, struct buffer *out, struct error *err)
{
    return query_into(work->profile, work->name, work->query, out, err);
}

static bool load(const struct work *work, struct buffer *out, struct error *err)
{
    return save(profile_load_memory(work->input.data, work->input.size, NULL, err), out, err);
}

static bool merge(const struct work *work, struct buffer *out, struct error *err)
{
    struct merge_input inputs[] = { { work->profile, "a" }, { work->other, "b" } };
    return save(profiles_merge(inputs, COUNT_OF(inputs), err), out, err);
}

static bool redact(const struct work *work, struct buffer *out, struct error *err)
{
    uint32_t all = OMIT_SOURCE | OMIT_CODE | OMIT_COMMANDS | OMIT_KERNEL_POINTERS;
    return save(profile_redact(work->profile, all, err), out, err);
}

static struct profile *fixture_profile(const char *path)
{
    struct error err;
    SCOPED(buffer_free) struct buffer bytes = file_in_tests(path);
    struct profile *profile = profile_load_memory(bytes.data, bytes.size, NULL, &err);
    assert_non_null(profile);
    return profile;
}

TEST(every_view_and_export)
{
    static const char *const queries[] = {
        "",
        "function=main",
        "base-time=0,0.02&time=0.02,9",
        "base-time=0,0.02&time=0.02,9&function=main",
        "inverted=1&split=thread&search=a",
        "time=0.001,9&focus=main&no-inline=1&no-recursion=1&no-kernel=1",
    };
    FIXTURE(b, USUAL_COLUMNS);
    struct plain_sample plain[12];
    add_random_samples(&b, &(unsigned){ 1 }, false, plain, COUNT_OF(plain));
    SCOPED(profile_release) struct profile *code = fixture_profile("fixtures/version1.hearth");
    SCOPED(profile_release) struct profile *wall = fixture_profile("fixtures/version1-wall.hearth");
    const struct profile *profiles[] = { b.profile, code, wall };
    for (const char *const *name = query_names(); *name; name++) {
        size_t swept = 0;
        for (size_t p = 0; p < COUNT_OF(profiles); p++)
            for (size_t q = 0; q < COUNT_OF(queries); q++)
                swept += sweep((struct work){ query, *name, queries[q], profiles[p] });
        if (!swept)
            fail_msg("%s answers none of the queries; add one that it takes", *name);
    }
}

TEST(heap_snapshots_and_the_process_tree)
{
    SCOPED(profile_release) struct profile *heap = fixture_profile("fixtures/version1-heap.hearth");
    SCOPED(profile_release)
    struct profile *build = fixture_profile("fixtures/version1-processes.hearth");
    assert_true(sweep((struct work){ query, "flame", "event=peak-bytes&time=50%-100%", heap }));
    assert_true(sweep((struct work){ query, "report", "event=live-bytes&time=0%-50%", heap }));
    assert_true(sweep((struct work){ query, "export/pprof", "", heap }));
    assert_true(sweep((struct work){ query, "gauges", "", heap }));
    assert_true(sweep((struct work){ query, "processes", "", build }));
    assert_true(sweep((struct work){ merge, "merge of heaps", NULL, heap, heap }));
}

TEST(loading_and_saving_every_format)
{
    static const char *const paths[] = {
        "fixtures/version1.hearth",           "fixtures/version1-wall.hearth",
        "fuzz/inputs/cpuprofile/nested",      "fuzz/inputs/folded/two-columns",
        "fuzz/inputs/load/utf16-gzip",        "fuzz/inputs/pprof/inlines",
        "fuzz/inputs/speedscope/mixed-units", "fuzz/inputs/firefox/processed",
        "fuzz/inputs/firefox/gecko",          "fuzz/inputs/chrome_trace/two-threads",
        "fuzz/inputs/heapprofile/nested",     "fuzz/inputs/jfr/async-profiler",
        "fixtures/version1-heap.hearth",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(buffer_free) struct buffer input = file_in_tests(paths[i]);
        assert_true(sweep((struct work){ load, paths[i], .input = input }));
    }
}

/* The token spans several pieces, so more memory is reserved in the middle of it. */
TEST(json_tokens_that_outgrow_their_buffer)
{
    SCOPED(buffer_free) struct buffer input = { 0 };
    buffer_printf(&input, "{\"head\":{\"functionName\":\"f\",\"x\":\"\\n%*s\",\"hitCount\":1}}",
                  1500000, "");
    assert_true(sweep((struct work){ load, "a long string", .input = input }));
}

TEST(merging_and_redacting)
{
    SCOPED(profile_release) struct profile *code = fixture_profile("fixtures/version1.hearth");
    SCOPED(profile_release) struct profile *wall = fixture_profile("fixtures/version1-wall.hearth");
    assert_true(sweep((struct work){ merge, "merge", NULL, code, wall }));
    assert_true(sweep((struct work){ merge, "merge of waits", NULL, wall, wall }));
    assert_true(sweep((struct work){ redact, "redaction", NULL, code }));
    assert_true(sweep((struct work){ redact, "redaction of waits", NULL, wall }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_and_export),
        cmocka_unit_test(heap_snapshots_and_the_process_tree),
        cmocka_unit_test(loading_and_saving_every_format),
        cmocka_unit_test(json_tokens_that_outgrow_their_buffer),
        cmocka_unit_test(merging_and_redacting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
