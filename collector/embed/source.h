/* Embeds the lines of source that sampled native functions cover. Paths come only from the debug
 * info just read, never from the profile, which may be someone else's. */
#pragma once

#include "collector/modules/module_files.h"

/* Zero-initialised means empty. */
struct source_spans {
    VEC(struct source_span) all;
    u32_vec sampled; /* indexes, in the order in which each was first seen sampled */
    struct map index_by_key;
    struct interner paths;
};

/* Widens the spans of the functions that an instruction belongs to. Returns false if memory runs
 * out. */
bool source_spans_add(struct source_spans *spans, const struct line_batch *batch,
                      const struct line_lookup *instruction, bool is_sampled) MUST_CHECK;
/* Adds the text of the sampled spans, as long as the profile's source stays within the limit. */
void source_spans_embed(const struct source_spans *spans, struct builder *builder,
                        struct module_cache *cache, uint64_t limit);
void source_spans_free(struct source_spans *spans);
