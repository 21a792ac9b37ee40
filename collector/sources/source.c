#include "collector/sources/source.h"

/* Each is defined in its own folder. */
extern const struct source_type perf_source, late_source, blocked_source, process_source,
    heap_source;

/* A source may rely on those above it. */
static const struct source_type *const source_types[] = {
    &perf_source, &late_source, &blocked_source, &process_source, &heap_source,
};

bool sources_open(source_vec *sources, struct recording *recording, struct error *err)
{
    if (!vec_reserve(sources, COUNT_OF(source_types)))
        return error_no_memory(err);
    for (size_t i = 0; i < COUNT_OF(source_types); i++) {
        struct source source = { source_types[i], NULL };
        bool opened = source.type->open(&source.state, recording, err);
        if (source.state)
            sources->items[sources->count++] = source;
        if (!opened)
            return false;
    }
    return true;
}

void sources_close(source_vec *sources)
{
    for (size_t i = sources->count; i-- > 0;)
        sources->items[i].type->close(sources->items[i].state);
    vec_free(sources);
}
