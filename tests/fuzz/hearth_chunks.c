/* The contents of a .hearth file's chunks, and every view of what they make. */
#include "core/query/views/views.h"
#include "tests/fuzz/fuzz.h"

/* A view may refuse, as most do for lack of a parameter, but must then say why. */
static void ask_views(const struct profile *profile, const char *event, const char *time)
{
    const struct view *view;
    for (size_t i = 0; (view = view_at(i)); i++) {
        struct error err = { 0 };
        SCOPED(params_free) struct params params = { 0 };
        SCOPED(buffer_free) struct buffer reply = { 0 };
        SCOPED(sink_free) struct sink out = sink_to_memory(&reply);
        if (event && !(params_add(&params, "event", event) && params_add(&params, "time", time)))
            abort();
        if (!view->reply(profile, &params, &out, &err) && !err.text[0])
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    SCOPED(buffer_free) struct buffer file = fuzz_frame_chunks(data, size);
    SCOPED(profile_release)
    struct profile *profile = profile_load_memory(file.data, file.size, NULL, &err);
    if (profile) {
        ask_views(profile, NULL, NULL);
        /* With --heap, this is derived again for the range. */
        ask_views(profile, profile_string(profile, vec_last(&profile->events).name), "20%-80%");
    }
    return fuzz_load(NULL, file.data, file.size);
}
