/* Which lines of which files the sampled functions cover, and their text. Paths are taken only from
 * the debug info just read and never from the profile, which may have come from someone else. */
#pragma once

#include "collector/embed/module_files.h"

/* Zero-initialised means empty. */
struct source_spans {
    VEC(struct source_span) all;
    u32_vec sampled; /* indexes, in the order in which each was first seen sampled */
    struct map index_by_key;
    struct interner paths;
};

/* Widens the spans of the functions that an instruction belongs to. False without memory. */
bool source_spans_add(struct source_spans *spans, const struct line_batch *batch,
                      const struct line_lookup *instruction, bool is_sampled) MUST_CHECK;
/* Adds the text of the sampled ones, while the profile's source stays within the limit. */
void source_spans_embed(const struct source_spans *spans, struct builder *builder,
                        struct module_shelf *shelf, uint64_t limit);
void source_spans_free(struct source_spans *spans);
