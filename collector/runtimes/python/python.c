/* CPython. Its reader names the program's functions. With -X perf it also has trampolines, which
 * must be unwound: one copy of the same few instructions for each Python function. */
#include "collector/runtimes/python/stack_merge.h"
#include "collector/runtimes/python/thread_names.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/oom.h"

struct python_reader {
    struct reader_context *context;
    struct python_heap heap;
    struct stack_merger merger;
    struct thread_names threads;
};

static struct code_cache *parent_codes(const struct reader_context *context)
{
    struct python_reader *parent = context->parent_state ? *context->parent_state : NULL;
    return parent ? &parent->merger.codes : NULL;
}

static struct python_reader *reader_new(struct reader_context *context,
                                        const struct python_layout *layout)
{
    struct python_reader *reader = oom_check(calloc(1, sizeof *reader));
    if (!reader)
        return NULL;
    reader->context = context;
    reader->heap = (struct python_heap){ *layout, context->memory };
    reader->merger.codes = (struct code_cache){ context, &reader->heap, parent_codes };
    return reader;
}

static struct attach_result attach(struct reader_context *context, const export_tables *exports)
{
    struct python_layout layout;
    struct attach_result result = python_layout_find(&layout, exports, context->memory);
    /* A process that has exited meanwhile only seems to lack what is needed. */
    memory_forget(context->memory);
    if (!exports_find(exports, context->memory, "PyCode_Type").address)
        result.status = ATTACH_LATER;
    if (result.status != ATTACH_DONE)
        return result;
    result.state = reader_new(context, &layout);
    return result.state ? result : (struct attach_result){ .status = ATTACH_LATER };
}

static void *inherit(struct reader_context *context, const void *parent_state)
{
    const struct python_reader *parent = parent_state;
    return reader_new(context, &parent->heap.layout);
}

static void detach(void *state)
{
    struct python_reader *reader = state;
    stack_merger_free(&reader->merger);
    thread_names_free(&reader->threads);
    free(reader);
}

static bool name_frames(void *state, const struct native_stack *stack, u32_vec *locations)
{
    struct python_reader *reader = state;
    return stack_merge(&reader->merger, stack, &reader->context->sample->interpreter, locations);
}

static const struct chain_layout *chain_layout(void *state)
{
    const struct python_reader *reader = state;
    return &reader->heap.layout.chain;
}

static string_id thread_name(void *state, uint32_t tid)
{
    struct python_reader *reader = state;
    return thread_names_find(&reader->threads, &reader->heap, reader->context, tid);
}

static const struct runtime_reader python_reader = {
    .attach = attach,
    .detach = detach,
    .name_frames = name_frames,
    .inherit = inherit,
    .chain_layout = chain_layout,
    .thread_name = thread_name,
};

struct python_state {
    const struct rule
        *rule_at_call; /* the first that was traced, for when the process has exited */
};

/* Whether a trampoline saves the frame pointer depends on the version, but its size does not. */
static const struct rule *jit_rule(struct runtime_process *process,
                                   const struct rule_request *request)
{
    enum { TRAMPOLINE_FRAME_SIZE = 16 };
    struct python_state *state = process->state;
    const struct rule *rule = rule_request_trace(request);
    if (!request->is_return_address)
        return rule ? rule : &rule_none;
    if (!state->rule_at_call)
        state->rule_at_call = rule;
    if (!rule)
        rule = state->rule_at_call;
    return rule ? rule : rule_fixed_frame(request->pool, request->code.arch, TRAMPOLINE_FRAME_SIZE);
}

/* Nearly all of its code is ordinary C. */
static bool keeps_frame_pointers(const struct runtime_process *process, const struct arch *arch)
{
    (void)process;
    (void)arch;
    return false;
}

const struct runtime python_runtime = {
    .info = &python_info,
    .reader = &python_reader,
    .state_size = sizeof(struct python_state),
    .jit_rule = jit_rule,
    .keeps_frame_pointers = keeps_frame_pointers,
};
