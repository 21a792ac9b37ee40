#include "collector/unwind/frame_state.h"
#include "tests/capture/capture.h"

/* Whether the reader's own rule for a frame leads to the caller that the recording found. */
static bool rule_finds_caller(const struct reader_context *context, void *state,
                              const struct native_stack *native, size_t index)
{
    const struct runtime_reader *reader = context->process->runtime->reader;
    const struct native_frame *from = &native->frames[index];
    struct code_site site;
    struct frame_state frame;
    if (!reader->find_code || !from->sp || !from[1].sp ||
        !reader->find_code(state, from->pc, !from->is_interrupted, &site) ||
        site.rule->kind == RULE_NONE || site.rule->kind == RULE_ROOT ||
        !frame_state_init(&frame, context->arch, context->sample))
        return true;
    frame.interrupted = from->is_interrupted;
    register_set(&frame.registers, context->arch->pc, from->pc);
    register_set(&frame.registers, context->arch->sp, from->sp);
    register_set(&frame.registers, context->arch->fp, from->fp);
    return frame_step(&frame, site.rule) == EVALUATED && frame_pc(&frame) == from[1].pc &&
           frame_sp(&frame) == from[1].sp;
}

static void describe_location(struct buffer *out, const struct profile *profile, location_id id)
{
    for (frame_id at = profile->locations.items[id].frame; at;) {
        const struct frame *frame = &profile->frames.items[at];
        const struct function *function = &profile->functions.items[frame->function];
        at = frame->inlined_into;
        const char *name = profile_string(profile, function->plain_name);
        if (function->flags & FUNCTION_SCRIPT)
            buffer_printf(out, "  * %s %s:%u%s\n", name, profile_string(profile, frame->file),
                          frame->line, at ? " (inlined)" : "");
        else if (!at)
            buffer_printf(out, "    %s\n", function->flags & FUNCTION_UNNAMED ? "?" : name);
    }
}

void describe_stack(struct buffer *out, const struct reader_context *context, void *state,
                    const struct native_stack *native, const u32_vec *named, bool is_complete)
{
    const struct runtime_reader *reader = context->process->runtime->reader;
    const struct profile *profile = context->builder->profile;
    string_id thread = reader->thread_name ? reader->thread_name(state, native->tid) : 0;
    buffer_printf(out, "thread %s\n", thread ? profile_string(profile, thread) : "-");
    vec_each(location, named)
        describe_location(out, profile, *location);
    if (!native->is_whole || !is_complete)
        buffer_add_text(out, "    " TRUNCATED_NAME "\n");
    for (size_t i = 0; i + 1 < native->count; i++)
        if (!rule_finds_caller(context, state, native, i))
            buffer_printf(out, "  the reader's rule does not unwind native frame %zu\n", i);
}
