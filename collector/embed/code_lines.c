#include "collector/embed/code_lines.h"

#include "core/profile/naming.h"

static void resolve_by_runtime(const struct runtime_binary *runtime, struct line_batch *batch)
{
    vec_each(lookup, &batch->lookups) {
        struct runtime_function function;
        if (!runtime_binary_find(runtime, lookup->address, &function))
            continue;
        uint32_t name = line_batch_string(batch, function.name);
        struct source_frame frame = { .linkage_name = name,
                                      .name = name,
                                      .file = line_batch_string(batch, function.file),
                                      .line = function.line,
                                      .declaration_line = function.declaration_line };
        lookup->first_frame = (uint32_t)batch->frames.count;
        lookup->frame_count = 1;
        batch->failed |= !vec_push(&batch->frames, frame);
    }
}

bool code_lines_find(struct line_batch *batch, const struct module_files *files,
                     const struct listing *listing)
{
    if (!files->debug_info && !(files->runtime && files->runtime->data))
        return false;
    vec_each(instruction, &listing->instructions)
        batch->failed |= !vec_push(&batch->lookups, (struct line_lookup){ instruction->address });
    if (files->debug_info)
        debug_info_resolve(files->debug_info, batch, NULL);
    else
        resolve_by_runtime(files->runtime, batch);
    return !batch->failed && batch->lookups.count && batch->frames.count;
}

/* Discriminators are ignored: no view distinguishes them, and they change often. */
static bool have_same_frames(const struct line_batch *batch, const struct line_lookup *a,
                             const struct line_lookup *b)
{
    if (a->frame_count != b->frame_count)
        return false;
    for (uint32_t i = 0; i < a->frame_count; i++) {
        const struct source_frame *left = &batch->frames.items[a->first_frame + i];
        const struct source_frame *right = &batch->frames.items[b->first_frame + i];
        if (left->line != right->line || left->file != right->file ||
            left->linkage_name != right->linkage_name || left->defined_at != right->defined_at)
            return false;
    }
    return true;
}

void code_lines_store(struct line_batch *batch, struct builder *builder, function_id function)
{
    const struct profile *profile = builder->profile;
    frame_id bare = frame_of_function(builder, function);
    struct line_lookup previous = { .frame_count = UINT32_MAX };
    size_t kept = 0;
    for (size_t i = 0; i < batch->lookups.count; i++) {
        struct line_lookup lookup = batch->lookups.items[i];
        if (have_same_frames(batch, &previous, &lookup))
            continue;
        previous = lookup;
        lookup.location = builder_location(
            builder,
            (struct location){ .address = lookup.address, .module = batch->module, .frame = bare });
        if (!profile->frames.items[profile->locations.items[lookup.location].frame].line)
            batch->lookups.items[kept++] = lookup;
    }
    batch->lookups.count = kept;
    batch->problem = NULL; /* Symbolizing the samples has reported it. */
    line_batch_apply(batch, builder);
}
