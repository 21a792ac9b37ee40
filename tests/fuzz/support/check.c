#include "tests/fuzz/fuzz.h"

#include "core/profile/file/writer.h"
#include "core/query/tree/call_tree.h"
#include "core/query/views/summary/summary.h"

#include <stdio.h>

static void require(bool holds, const char *what, const struct error *err)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s\n", what, err->text);
    abort();
}

/* The reader of .hearth files checks every id, so it serves as the judge. */
static void check_profile(const struct profile *profile)
{
    struct error err = { 0 };
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    require(profile->events.count, "a profile has no event", &err);
    require(profile_encode(profile, &bytes, &err), "a profile cannot be saved", &err);
    SCOPED(profile_release)
    struct profile *again = profile_load_memory(bytes.data, bytes.size, NULL, &err);
    require(again, "a saved profile cannot be opened", &err);

    SCOPED(summary_free) struct summary summary = { 0 };
    SCOPED(call_tree_free) struct call_tree tree = { 0 };
    const struct selection everything = { 0 };
    if (summary_build(&summary, profile, &err))
        require(call_tree_build(&tree, profile, &everything, CALLS_BY_LINE, GROUP_BY_THREAD, &err),
                "a profile has no call tree", &err);
}

int fuzz_load(const struct load_options *options, const uint8_t *data, size_t size)
{
    struct error err = { 0 };
    SCOPED(profile_release)
    struct profile *profile = profile_load_memory(data, size, options, &err);
    require(profile || err.text[0], "a refusal has no message", &err);
    if (profile)
        check_profile(profile);
    return 0;
}

int fuzz_importer(const struct importer *importer, const uint8_t *data, size_t size)
{
    const struct importer *const only[] = { importer, NULL };
    return size && importer->recognise(data, size)
               ? fuzz_load(&(struct load_options){ only }, data, size)
               : 0;
}
