#include "collector/runtimes/node/reader.h"

#include "collector/runtimes/node/builtins.h"
#include "collector/runtimes/node/frames.h"
#include "collector/runtimes/reader/script_frames.h"
#include "core/base/oom.h"

struct node_state {
    const export_tables *exports;
    struct v8_heap heap;
    struct v8_codes codes;
    wasm_modules wasm;
    struct v8_frames frames;
    struct v8_builtins builtins;
    uint32_t worker; /* the thread of the last stack, if it was a worker; or else 0 */
};

static struct attach_result attach(struct reader_context *context, const export_tables *exports)
{
    struct attach_result result = { .supported = "Node 18 to 26, unless it compresses pointers" };
    struct v8_layout layout = { 0 };
    result.status = v8_layout_read(&layout, exports, context->memory, &result);
    if (result.status != ATTACH_DONE)
        return result;
    struct node_state *node = oom_check(calloc(1, sizeof *node));
    if (!node) {
        context->builder->failed = true;
        return (struct attach_result){ ATTACH_LATER };
    }
    node->exports = exports;
    node->heap = (struct v8_heap){ context, layout };
    v8_codes_init(&node->codes, &node->heap, exports);
    /* The unwinder uses the same placeholder, which must be a script function before it is saved.
     */
    node->frames =
        (struct v8_frames){ &node->codes, &node->wasm, unnamed_script_location(context) };
    result.state = node;
    return result;
}

static void detach(void *state)
{
    struct node_state *node = state;
    v8_builtins_free(&node->builtins);
    wasm_modules_free(&node->wasm);
    v8_codes_free(&node->codes);
    map_free(&node->heap.type_by_map);
    free(node);
}

static bool is_in_worker(const struct profile *profile, const struct native_stack *stack)
{
    enum { OUTER_FRAMES = 6 };
    for (size_t i = stack->count - MIN(stack->count, (size_t)OUTER_FRAMES); i < stack->count; i++) {
        function_id function = profile_physical_function(profile, stack->locations[i]);
        const char *name = profile_string(profile, profile->functions.items[function].plain_name);
        if (strcmp(name, "node::worker::Worker::Run") == 0)
            return true;
    }
    return false;
}

static bool name_frames(void *state, const struct native_stack *stack, u32_vec *locations)
{
    struct node_state *node = state;
    v8_frames_name(&node->frames, stack, locations);
    node->worker = is_in_worker(node->heap.context->builder->profile, stack) ? stack->tid : 0;
    return true;
}

/* From Node 24 on, the kernel knows each worker's name, and this is the default one. */
static string_id thread_name(void *state, uint32_t tid)
{
    enum { NODE_24 = 1306 };
    const struct node_state *node = state;
    if (tid != node->worker || node->heap.layout.version >= NODE_24)
        return 0;
    return builder_string(node->heap.context->builder, "WorkerThread");
}

static bool find_stripped_code(void *state, uint64_t pc, bool is_return_address,
                               struct code_site *site)
{
    struct node_state *node = state;
    return v8_builtins_find(&node->builtins, node->heap.context, node->exports, pc,
                            is_return_address, site);
}

const struct runtime_reader node_reader = {
    .attach = attach,
    .detach = detach,
    .name_frames = name_frames,
    .thread_name = thread_name,
    .find_stripped_code = find_stripped_code,
};
