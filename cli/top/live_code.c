#include "cli/top/live_code.h"

#include "cli/top/window.h"
#include "collector/embed/embed.h"
#include "core/query/select/function_ref.h"

#include <errno.h>
#include <string.h>

enum { SPARE_ROWS = 100000 };

void live_code_free(struct live_code *code)
{
    profile_free(code->builder.profile);
    builder_free(&code->builder);
    free(code->ref);
    *code = (struct live_code){ 0 };
}

static size_t rows_held(const struct profile *profile)
{
    return profile->stacks.count + profile->threads.count + profile->processes.count;
}

/* The profile has no samples yet, so only the marked stacks count as hot. */
static bool embed_function(struct builder *builder, const char *ref,
                           const struct search_paths *paths, struct error *err)
{
    const struct profile *p = builder->profile;
    SCOPED(free_pointer) bool *wanted = function_ref_flags(p, ref, err);
    SCOPED(vec_release) u64_vec heat = { 0 };
    if (!wanted)
        return err->code == EINVAL ? error_set(err, ENOENT, "That function has no recent samples")
                                   : false;
    if (!vec_resize(&heat, p->stacks.count))
        return error_no_memory(err);
    for (stack_id stack = 1; stack < p->stacks.count; stack++)
        for (frame_id frame = p->locations.items[p->stacks.items[stack].location].frame; frame;
             frame = p->frames.items[frame].inlined_into)
            heat.items[stack] |= wanted[p->frames.items[frame].function];
    embed_code_and_source(
        builder,
        &(struct embed_request){ { DEFAULT_CODE_LIMIT, DEFAULT_SOURCE_LIMIT }, { paths }, &heat });
    return true;
}

static bool begin_afresh(struct live_code *code, struct copier *copier, const char *ref,
                         const struct search_paths *paths, struct error *err)
{
    copy_description(copier);
    copy_table(copier, TABLE_STACKS);
    if (!builder_check(&code->builder, err) || !embed_function(&code->builder, ref, paths, err))
        return false;
    code->max_rows = 2 * rows_held(code->builder.profile) + SPARE_ROWS;
    return (code->ref = strdup(ref)) || error_no_memory(err);
}

const struct profile *live_code_update(struct live_code *code, const struct profile *live,
                                       const char *ref, const struct search_paths *paths,
                                       struct error *err)
{
    if (!code->ref || strcmp(code->ref, ref) != 0 ||
        rows_held(code->builder.profile) > code->max_rows) {
        live_code_free(code);
        code->builder.profile = profile_new();
    }
    SCOPED(copier_free) struct copier copier = { live, &code->builder };
    code->builder.failed |= !code->builder.profile || !copier_begin(&copier);
    if (!builder_check(&code->builder, err) ||
        (!code->ref && !begin_afresh(code, &copier, ref, paths, err)))
        return NULL;
    for (uint32_t event = 0; event < live->events.count && !code->builder.failed; event++) {
        const struct samples *samples = &live->events.items[event].samples;
        code->builder.profile->events.items[event].samples.rows = 0;
        for (size_t row = 0; row < samples->rows; row++) {
            struct sample sample = copy_sample(&copier, samples, row);
            builder_sample(&code->builder, event, &sample);
        }
    }
    return builder_check(&code->builder, err) ? code->builder.profile : NULL;
}
