#include "collector/runtimes/jvm/reader.h"

#include "collector/runtimes/jvm/frame_rules.h"
#include "collector/runtimes/jvm/interpreter.h"
#include "collector/runtimes/jvm/java_threads.h"
#include "collector/runtimes/jvm/scopes.h"
#include "collector/runtimes/reader/script_frames.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/oom.h"
#include "core/base/text.h"

/* What is known about one address in generated code. */
struct java_site {
    struct code_site code;
    uint32_t blob, generation; /* the blob's index, or MAP_ABSENT in the interpreter */
    enum interpreter_phase phase;
    bool is_deoptimized; /* it stands for a return address that the frame holds */
    bool is_provisional; /* it lacks names that a later reading may find */
    /* A sample from before its blob was found may have seen earlier methods at the addresses that
     * the blob refers to. A sample after this time names it again, unless it is 0. */
    uint64_t renew_after;
};

struct hotspot {
    struct vm vm;
    struct methods methods;
    struct blobs blobs;
    struct interpreter interpreter;
    struct stubs stubs;
    struct java_threads java_threads;
    VEC(struct java_site) sites;
    struct map site_by_key;
    location_id unnamed;
};

static location_id unnamed(struct hotspot *hotspot)
{
    if (!hotspot->unnamed)
        hotspot->unnamed = unnamed_script_location(hotspot->vm.context);
    return hotspot->unnamed;
}

static void describe_method(struct hotspot *hotspot, struct code_blob *blob, uint64_t pc,
                            bool is_return_address, struct java_site *site)
{
    struct reader_context *context = hotspot->vm.context;
    const struct blob_layout *layout = &blob->layout;
    const struct java_method *method = methods_find(&hotspot->methods, layout->method);
    if (method)
        blob->location = script_location(context, builder_frame(context->builder, method->frame));
    site->is_provisional = !method;
    site->renew_after = context->time < blob->known_since ? blob->known_since : 0;
    site->code.location = blob->location ? blob->location : unnamed(hotspot);
    site->is_deoptimized =
        is_return_address && (pc == layout->deopt_handlers[0] || pc == layout->deopt_handlers[1]);
    if (site->is_deoptimized) {
        site->code.rule = whole_frame_rule(context, layout);
        return;
    }
    if (!is_return_address && is_in_call_stub(context, layout, pc)) {
        site->code.rule = rule_frameless(context->rules, context->arch);
        site->phase = PHASE_LEFT;
        return;
    }
    site->code.rule = compiled_method_rule(context, layout, pc, is_return_address);
    if (method && pc < layout->frame_complete) {
        site->code.location = methods_location(&hotspot->methods, method, -1);
        return;
    }
    struct scope_match match = scopes_find(&hotspot->methods, layout, pc, is_return_address);
    if (match.frame)
        site->code.location = script_location(context, match.frame);
    site->is_provisional |= match.is_unread;
    site->code.is_suspect = is_return_address && !match.is_exact && !is_after_call(context, pc);
}

/* Where a virtual thread's outer frames are still on the heap, its stack returns to this stub. */
static const struct rule *return_barrier_rule(const struct reader_context *context)
{
    struct rule_draft draft;
    draft_begin(&draft, RULE_NONE, context->arch, RSP, 0);
    draft.flags = RULE_SWITCHES_STACK;
    return rule_intern(context->rules, context->arch, &draft);
}

static struct code_site describe_stub(struct hotspot *hotspot, const struct code_blob *blob,
                                      uint64_t pc, bool is_return_address)
{
    struct reader_context *context = hotspot->vm.context;
    const struct stub *stub = blob->kind == BLOB_STUBS ? stubs_find(&hotspot->stubs, pc) : NULL;
    const char *name = stub && stub->name[0] ? stub->name : blob->name;
    struct code_site site = { 0 };
    if (pc == vm_static(&hotspot->vm, CALL_STUB_RETURN)) {
        name = "call_stub";
        site.rule = rule_frame_pointer(context->rules, context->arch);
    } else if (stub && is_return_address && pc == stub->start && strcasestr(name, "barrier")) {
        site.rule = return_barrier_rule(context);
    } else if (blob->kind == BLOB_DISPATCH) {
        site.rule = rule_frameless(context->rules, context->arch);
        site.is_suspect = is_return_address;
    } else if (blob->kind == BLOB_METHOD_HANDLES) {
        site.rule = handover_rule(context, (struct handover){ NO_REGISTER, 0, R13 });
    } else {
        site.rule = blob->kind == BLOB_ADAPTERS
                        ? adapter_rule(context, &blob->layout, pc)
                        : stub_rule(context, &blob->layout, stub, pc, is_return_address);
        site.is_suspect =
            is_return_address && !blob->layout.frame_size && !is_after_call(context, pc);
    }
    site.location = stub_location(context, name);
    return site;
}

static struct java_site describe(struct hotspot *hotspot, uint64_t pc, bool is_return_address)
{
    struct java_site site = { .code = { .rule = &rule_none }, .blob = MAP_ABSENT };
    struct code_blob *blob =
        interpreter_contains(&hotspot->interpreter, pc) ? NULL : blobs_find(&hotspot->blobs, pc);
    if (blob && blob->kind == BLOB_INTERPRETER) {
        interpreter_load(&hotspot->interpreter);
        blob = NULL;
    }
    if (blob) {
        site.blob = (uint32_t)(blob - hotspot->blobs.all.items);
        site.generation = blob->generation;
        if (blob->kind == BLOB_METHOD)
            describe_method(hotspot, blob, pc, is_return_address, &site);
        else
            site.code = describe_stub(hotspot, blob, pc, is_return_address);
        return site;
    }
    site.code.location = unnamed(hotspot);
    site.is_provisional = !interpreter_contains(&hotspot->interpreter, pc);
    if (!site.is_provisional) {
        struct interpreter_site found = interpreter_site(&hotspot->interpreter, pc);
        site.code.rule = found.rule;
        site.phase = found.phase;
    }
    return site;
}

static bool is_current(struct hotspot *hotspot, const struct java_site *site)
{
    if (site->is_provisional || site->blob == MAP_ABSENT)
        return !site->is_provisional;
    if (site->renew_after && hotspot->vm.context->time > site->renew_after &&
        !vm_has_exited(&hotspot->vm))
        return false;
    struct code_blob *blob = &hotspot->blobs.all.items[site->blob];
    return blob->generation == site->generation && blobs_check(&hotspot->blobs, blob);
}

/* If other code has taken the address, a sample from before it was found may be of either. */
static void replace_site(struct hotspot *hotspot, struct java_site *old,
                         const struct java_site *site)
{
    if (old->blob != MAP_ABSENT && site->blob != MAP_ABSENT && old->blob != site->blob) {
        struct code_blob *blob = &hotspot->blobs.all.items[site->blob];
        blob->doubted_until = blob->known_since;
    }
    *old = *site;
}

/* The address must be in the code cache. */
static struct java_site site_at(struct hotspot *hotspot, uint64_t pc, bool is_return_address)
{
    struct reader_context *context = hotspot->vm.context;
    uint64_t key = pc << 1 | is_return_address;
    uint32_t index = map_get(&hotspot->site_by_key, key);
    struct java_site site;
    if (index != MAP_ABSENT && is_current(hotspot, &hotspot->sites.items[index])) {
        site = hotspot->sites.items[index];
    } else {
        site = describe(hotspot, pc, is_return_address);
        if (index != MAP_ABSENT)
            replace_site(hotspot, &hotspot->sites.items[index], &site);
        else if (!vec_push(&hotspot->sites, site) ||
                 !map_put(&hotspot->site_by_key, key, (uint32_t)hotspot->sites.count - 1))
            context->builder->failed = true;
    }
    if (site.blob != MAP_ABSENT &&
        context->time < hotspot->blobs.all.items[site.blob].doubted_until)
        return (struct java_site){ .code = { &rule_none, unnamed(hotspot) }, .blob = site.blob };
    return site;
}

static bool find_code(void *state, uint64_t pc, bool is_return_address, struct code_site *site)
{
    struct hotspot *hotspot = state;
    if (!blobs_contains(&hotspot->blobs, pc))
        return false;
    *site = site_at(hotspot, pc, is_return_address).code;
    return true;
}

/* To deoptimise a frame, the JVM makes its callee return to a handler, and keeps the true return
 * address in the frame. */
static location_id deoptimized_location(struct hotspot *hotspot, const struct native_stack *stack,
                                        size_t index, const struct java_site *site)
{
    const struct blob_layout *layout = &hotspot->blobs.all.items[site->blob].layout;
    uint64_t pc, slot = stack->frames[index].sp + (uint64_t)layout->original_pc_offset;
    if (!stack_read(&stack->copy, slot, sizeof pc, &pc) || pc < layout->code ||
        pc >= layout->code_end)
        return site->code.location;
    return site_at(hotspot, pc, true).code.location;
}

/* Returns 0 for a frame that is not to be shown. */
static location_id name_frame(struct hotspot *hotspot, const struct native_stack *stack,
                              size_t index)
{
    const struct native_frame *frame = &stack->frames[index];
    struct java_site site = site_at(hotspot, frame->pc, !frame->is_interrupted);
    if (site.is_deoptimized)
        return deoptimized_location(hotspot, stack, index, &site);
    /* A stub that an entry without a frame has called goes under that entry's caller. */
    bool is_between = site.phase == PHASE_LEFT || (site.phase == PHASE_ENTERING && index > 0);
    if (is_between)
        return index + 1 < stack->count ? 0 : unnamed(hotspot);
    if (!interpreter_contains(&hotspot->interpreter, frame->pc))
        return stack->locations[index];
    location_id location = interpreter_location(&hotspot->interpreter, stack, index, site.phase);
    return location ? location : unnamed(hotspot);
}

static bool name_frames(void *state, const struct native_stack *stack, u32_vec *locations)
{
    struct hotspot *hotspot = state;
    for (size_t i = 0; i < stack->count; i++) {
        bool is_generated = blobs_contains(&hotspot->blobs, stack->frames[i].pc);
        location_id location = is_generated ? name_frame(hotspot, stack, i) : stack->locations[i];
        if (location || !is_generated)
            hotspot->vm.context->builder->failed |= !vec_push(locations, location);
    }
    return true;
}

static string_id thread_name(void *state, uint32_t tid)
{
    return java_threads_find(&((struct hotspot *)state)->java_threads, tid);
}

static void detach(void *state)
{
    struct hotspot *hotspot = state;
    methods_free(&hotspot->methods);
    blobs_free(&hotspot->blobs);
    interpreter_free(&hotspot->interpreter);
    vec_free(&hotspot->stubs.all);
    java_threads_free(&hotspot->java_threads);
    vec_free(&hotspot->sites);
    map_free(&hotspot->site_by_key);
    free(hotspot);
}

static bool is_exported(struct reader_context *context, const export_tables *exports,
                        const char *name)
{
    return exports_find(exports, context->memory, name).address != 0;
}

static void describe_version(const struct vm *vm, struct attach_result *result)
{
    char release[128];
    memory_text(vm->context->memory, vm_static(vm, VM_RELEASE), release, sizeof release);
    release[strcspn(release, "-+")] = '\0';
    make_printable(release);
    snprintf(result->version, sizeof result->version, "HotSpot%s%.24s%s", release[0] ? " " : "",
             release, vm->context->arch == &arch_x86_64 ? "" : " on this processor");
}

static struct attach_result attach(struct reader_context *context, const export_tables *exports)
{
    struct attach_result result = { .version = "this JVM",
                                    .supported = "HotSpot 8 to 25 on x86-64" };
    if (!is_exported(context, exports, "gHotSpotVMStructs")) {
        if (is_exported(context, exports, "JNI_CreateJavaVM"))
            result.status = ATTACH_UNSUPPORTED;
        return result;
    }
    struct vm vm = { .context = context };
    bool is_known = vm_load(&vm, exports);
    /* The JVM generates its first stubs long after its tables are complete. */
    if (!is_known && !vm_static(&vm, CALL_STUB_RETURN))
        return result;
    memory_forget(context->memory);
    is_known = is_known || vm_load(&vm, exports);
    describe_version(&vm, &result);
    if (!is_known || context->arch != &arch_x86_64) {
        result.status = ATTACH_UNSUPPORTED;
        return result;
    }
    struct hotspot *hotspot = oom_check(calloc(1, sizeof *hotspot));
    if (!hotspot)
        return result;
    hotspot->vm = vm;
    hotspot->methods.vm = hotspot->blobs.vm = hotspot->stubs.vm = &hotspot->vm;
    hotspot->java_threads.vm = &hotspot->vm;
    hotspot->interpreter.methods = &hotspot->methods;
    result.status = ATTACH_DONE;
    result.state = hotspot;
    return result;
}

const struct runtime_reader jvm_reader = {
    .attach = attach,
    .detach = detach,
    .name_frames = name_frames,
    .find_code = find_code,
    .thread_name = thread_name,
};
