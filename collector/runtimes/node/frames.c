#include "collector/runtimes/node/frames.h"

#include "collector/runtimes/node/maglev.h"
#include "collector/runtimes/reader/script_frames.h"
#include "core/base/text.h"
#include "core/runtimes/node.h"

#include <string.h>

/* Only the innermost frames can have been interrupted while they were being built or removed. */
enum { UNFINISHED_FRAMES = 2 };

/* For wrappers and jump tables. The views hide it, as they do the builtins that do such jobs. */
#define STUB_NAME V8_BUILTIN_PREFIX "GeneratedStub"

enum code_class { NATIVE, GENERATED, BUILTIN, INTERPRETER, BASELINE_PROLOGUE };

/* The words below a frame's record. Each is 0 if the frame does not have it yet. */
struct slots {
    uint64_t marker; /* the frame's type, or for JavaScript its context */
    uint64_t closure, bytecode;
    uint64_t offset, next; /* baseline frames keep their feedback in these two */
};

struct walk {
    struct v8_frames *frames;
    struct v8_codes *codes;
    struct v8_heap *heap;
    struct reader_context *context;
    const struct native_stack *stack;
    u32_vec *locations;

    size_t index; /* of the current frame, which the rest describe */
    const struct native_frame *frame;
    location_id location;
    struct slots slots;
    bool has_entered_function; /* one was added for the leaf, although it has no frame yet */
};

static void add(struct walk *walk, location_id location)
{
    walk->context->builder->failed |= !vec_push(walk->locations, location);
}

static void add_function(struct walk *walk, struct v8_code *code, int64_t offset)
{
    add(walk, v8_lines_location(&code->lines, walk->context, &code->function, offset));
}

static const struct function *function_at(const struct walk *walk, location_id location)
{
    const struct profile *profile = walk->context->builder->profile;
    return &profile->functions.items[profile_physical_function(profile, location)];
}

static void add_unnamed(struct walk *walk)
{
    add(walk, walk->frames->unnamed);
}

static void add_stub(struct walk *walk, location_id *known, const char *name)
{
    if (!*known)
        *known = stub_location(walk->context, name);
    add(walk, *known);
}

static enum code_class classify(const struct walk *walk)
{
    const struct profile *profile = walk->context->builder->profile;
    const struct function *function = function_at(walk, walk->location);
    const char *builtin =
        after_prefix(profile_string(profile, function->linkage_name), V8_BUILTIN_PREFIX);
    if (builtin && after_prefix(builtin, "InterpreterEntryTrampoline"))
        return INTERPRETER;
    if (builtin)
        return strcmp(builtin, "BaselineOutOfLinePrologue") == 0 ? BASELINE_PROLOGUE : BUILTIN;
    if (strcmp(profile_string(profile, profile->modules.items[function->module].name),
               node_info.jit_module) == 0)
        return GENERATED;
    if (walk->frame->pc == walk->frames->interpreter_return)
        return INTERPRETER;
    return function->flags & FUNCTION_UNNAMED ? BUILTIN : NATIVE;
}

static uint64_t stack_word(const struct walk *walk, uint64_t address)
{
    uint64_t value = 0;
    if (address >= walk->frame->sp)
        stack_read(&walk->stack->copy, address, V8_WORD, &value);
    return value;
}

/* Code without a frame of its own leaves its caller's frame pointer in place. */
static struct slots read_slots(const struct walk *walk)
{
    const struct native_stack *stack = walk->stack;
    uint64_t fp = walk->frame->fp;
    bool has_caller = walk->index + 1 < stack->count && stack->frames[walk->index + 1].sp;
    if (!fp || (has_caller && stack->frames[walk->index + 1].sp != fp + 2 * (uint64_t)V8_WORD))
        return (struct slots){ 0 };
    const struct v8_layout *layout = &walk->heap->layout;
    return (struct slots){
        .marker = stack_word(walk, fp + (uint64_t)layout->slot.marker),
        .closure = stack_word(walk, fp + (uint64_t)layout->slot.closure),
        .bytecode = stack_word(walk, fp + (uint64_t)layout->slot.bytecode),
        .offset = stack_word(walk, fp + (uint64_t)layout->slot.bytecode_offset),
        .next = stack_word(walk, fp + (uint64_t)layout->slot.bytecode_offset - V8_WORD),
    };
}

static bool looks_interpreted(const struct slots *slots)
{
    return v8_is_object(slots->marker) && v8_is_object(slots->closure) &&
           v8_is_object(slots->bytecode) && slots->offset && v8_is_integer(slots->offset);
}

static bool has_type(const struct walk *walk, int32_t type)
{
    return type > 0 && walk->slots.marker == (uint64_t)type << 1;
}

/* Returns 0 unless the sample has this register of V8's numbering, and it is of use to the frame.
 */
static uint64_t sampled_register(const struct walk *walk, int32_t number)
{
    static const uint8_t x86_64_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
    const struct reader_context *context = walk->context;
    if (walk->index >= UNFINISHED_FRAMES || number < 0 || number >= context->arch->register_count)
        return 0;
    if (context->arch == &arch_x86_64 && (size_t)number < COUNT_OF(x86_64_numbers))
        number = x86_64_numbers[number];
    return unwind_sampled_register(context->arch, context->sample, (unsigned)number);
}

static uint64_t shared_of(const struct walk *walk, uint64_t closure)
{
    return v8_field(walk->heap, closure, walk->heap->layout.closure_shared);
}

/* Returns the bytecode if the closure is of its function, or NULL. */
static struct v8_code *bytecode_of_closure(struct walk *walk, uint64_t bytecode, uint64_t closure)
{
    if (!v8_is_object(bytecode) || !v8_is_object(closure))
        return NULL;
    struct v8_code *code = v8_known_bytecode(walk->codes, bytecode, closure);
    if (code && v8_code_confirm(walk->codes, code, closure))
        return code;
    code = v8_read_bytecode(walk->codes, bytecode, shared_of(walk, closure), closure);
    return code && v8_code_confirm(walk->codes, code, closure) ? code : NULL;
}

/* For a frame that may not have bytecode, and whose slot may hold anything. */
static struct v8_code *bytecode_if_any(struct walk *walk)
{
    uint64_t closure = walk->slots.closure;
    struct v8_code *code = bytecode_of_closure(walk, walk->slots.bytecode, closure);
    return code && v8_code_has_closure(walk->codes, code, closure) ? code : NULL;
}

/* The collector updates the real stack, so a frame that is still there has its closure's new
 * address. Evaluated code is left out, since its successor could have the same frame and address.
 */
static uint64_t shared_of_live_frame(struct walk *walk, uint64_t bytecode)
{
    const struct v8_layout *layout = &walk->heap->layout;
    struct memory *memory = walk->context->memory;
    uint64_t fp = walk->frame->fp;
    if (memory_u64(memory, fp + (uint64_t)layout->slot.bytecode) != bytecode)
        return 0;
    uint64_t shared = shared_of(walk, memory_u64(memory, fp + (uint64_t)layout->slot.closure));
    struct v8_function function;
    return v8_function_read(&walk->codes->functions, walk->heap, shared, &function) &&
                   !function.is_evaluated
               ? shared
               : 0;
}

/* For a frame that is known to run this bytecode. If its closure is gone, its feedback vector also
 * leads to the function, and is never young. */
static struct v8_code *bytecode_of_frame(struct walk *walk, uint64_t bytecode, uint64_t closure)
{
    enum { VECTOR_FIELDS = 4 };
    struct v8_code *code = bytecode_of_closure(walk, bytecode, closure);
    struct v8_code *known = code ? NULL : v8_known_bytecode(walk->codes, bytecode, closure);
    if (known && !known->function.is_evaluated)
        code = known;
    const uint64_t vectors[] = { walk->slots.next, walk->slots.offset };
    for (size_t i = 0; !code && i < COUNT_OF(vectors); i++)
        code = v8_read_bytecode(
            walk->codes, bytecode,
            v8_find_field(walk->heap, vectors[i], VECTOR_FIELDS, walk->heap->layout.type.shared),
            closure);
    if (!code)
        code =
            v8_read_bytecode(walk->codes, bytecode, shared_of_live_frame(walk, bytecode), closure);
    return code;
}

/* The frame has the offset only as of the last call. While a handler runs, a register has it. */
static int64_t interpreter_offset(const struct walk *walk, const struct v8_code *code)
{
    const struct v8_layout *layout = &walk->heap->layout;
    uint64_t first = (uint64_t)layout->bytecode_data - 1;
    uint64_t live = sampled_register(walk, layout->registers.bytecode_offset) - first;
    if (sampled_register(walk, layout->registers.bytecode) == code->bytecode &&
        live < code->key.size)
        return (int64_t)live;
    int64_t saved = v8_integer(walk->slots.offset) - (int64_t)first;
    return v8_is_integer(walk->slots.offset) && saved >= V8_ENTRY_OFFSET && saved < code->key.size
               ? saved
               : V8_UNKNOWN_OFFSET;
}

/* Returns false, with nothing added, if its function is not known. */
static bool add_compiled(struct walk *walk, struct v8_code *code, uint64_t pc, uint64_t closure)
{
    if (!code->is_confirmed)
        return false;
    if (code->kind == V8_OPTIMISED) {
        uint32_t offset = (uint32_t)(pc - code->start);
        bool is_call = pc != walk->frame->pc;
        location_id call = is_call ? v8_maglev_call(walk->codes, code, offset + 1) : 0;
        if (call)
            add(walk, call);
        else
            add_function(walk, code, offset);
        return true;
    }
    struct v8_code *bytecode = bytecode_of_frame(walk, code->bytecode, closure);
    if (bytecode)
        add_function(walk, bytecode, v8_baseline_offset(code, pc));
    return bytecode != NULL;
}

static bool owns_frame(struct walk *walk, struct v8_code *code)
{
    bool has_closure = v8_code_confirm(walk->codes, code, walk->slots.closure);
    bool has_bytecode = code->kind == V8_BASELINE && walk->slots.bytecode == code->bytecode;
    code->is_confirmed |= has_bytecode;
    return has_closure || has_bytecode;
}

static bool add_if_owner(struct walk *walk, uint64_t return_address)
{
    uint64_t pc = return_address - 1;
    struct v8_code *code = v8_is_known_code(walk->codes, pc)
                               ? v8_machine_code(walk->codes, pc, walk->slots.closure)
                               : NULL;
    return code && v8_code_has_closure(walk->codes, code, walk->slots.closure) &&
           owns_frame(walk, code) && add_compiled(walk, code, pc, walk->slots.closure);
}

/* Code that has moved its return address is unwound by the frame pointer, which skips its caller
 * and makes the caller's frame look like its own. This puts the caller back. The return address is
 * then near the top of the stack, or in a register. */
static void add_skipped_caller(struct walk *walk)
{
    enum { TOP_WORDS = 8 };
    if (!v8_is_object(walk->slots.marker) || !v8_is_object(walk->slots.closure))
        return;
    for (uint64_t i = 0; i < TOP_WORDS; i++) {
        uint64_t address = walk->frame->sp + i * V8_WORD;
        if (address < walk->frame->fp && add_if_owner(walk, stack_word(walk, address)))
            return;
    }
    for (int32_t number = 0; number < walk->context->arch->pc; number++)
        if (add_if_owner(walk, sampled_register(walk, number)))
            return;
    struct v8_code *code = bytecode_if_any(walk);
    if (code)
        add_function(walk, code, interpreter_offset(walk, code));
}

/* Builtins build the frames of interpreted and baseline functions. Until then only a register has
 * the closure, with nothing to check it against, so a whole frame must have had it before. */
static bool add_entered_function(struct walk *walk)
{
    uint64_t closure = sampled_register(walk, walk->heap->layout.registers.closure);
    uint64_t bytecode = v8_function_bytecode(walk->heap, shared_of(walk, closure));
    struct v8_code *code = v8_known_bytecode(walk->codes, bytecode, closure);
    if (!code || code->closure != closure)
        return false;
    add_function(walk, code, V8_ENTRY_OFFSET);
    walk->has_entered_function = true;
    return true;
}

static void name_baseline_prologue(struct walk *walk)
{
    bool has_frame =
        walk->slots.closure == sampled_register(walk, walk->heap->layout.registers.closure);
    if (walk->index > 0 || !add_entered_function(walk) || !has_frame)
        add_skipped_caller(walk);
}

static bool is_in_interpreter_prologue(const struct walk *walk)
{
    enum { MAX_PROLOGUE_SIZE = 1024 };
    return walk->frames->interpreter_return - walk->frame->pc - 1 < MAX_PROLOGUE_SIZE;
}

static void name_interpreted(struct walk *walk)
{
    const struct slots *slots = &walk->slots;
    bool is_whole = looks_interpreted(slots);
    struct v8_code *code =
        is_whole ? bytecode_of_frame(walk, slots->bytecode, slots->closure) : NULL;
    if (code)
        add_function(walk, code, interpreter_offset(walk, code));
    else if (is_whole || !walk->frame->is_interrupted)
        add_unnamed(walk);
    else if (is_in_interpreter_prologue(walk))
        add_entered_function(walk);
    if (code && !walk->frame->is_interrupted)
        walk->frames->interpreter_return = walk->frame->pc;
}

static void name_builtin(struct walk *walk)
{
    const struct slots *slots = &walk->slots;
    if (walk->index < UNFINISHED_FRAMES && walk->frame->is_interrupted) {
        add_skipped_caller(walk);
        return;
    }
    /* It may be the interpreter without its name, or the entry of the deoptimizer. */
    struct v8_code *code = looks_interpreted(slots) ? bytecode_if_any(walk) : NULL;
    if (!code)
        return;
    add_function(walk, code, interpreter_offset(walk, code));
    if (function_at(walk, walk->location)->flags & FUNCTION_UNNAMED &&
        !walk->frames->interpreter_return)
        walk->frames->interpreter_return = walk->frame->pc;
}

/* A perf map or jitdump may know what the reader does not. */
static bool keep_given_name(struct walk *walk)
{
    bool has_name = !(function_at(walk, walk->location)->flags & FUNCTION_UNNAMED);
    if (has_name)
        add(walk, walk->location);
    return has_name;
}

static void name_compiled(struct walk *walk, struct v8_code *code, uint64_t pc)
{
    uint64_t closure = walk->slots.closure;
    bool is_owner = owns_frame(walk, code);
    uint64_t in_register = sampled_register(walk, walk->heap->layout.registers.closure);
    bool is_entering = !is_owner && v8_code_confirm(walk->codes, code, in_register);
    if (!(is_entering && walk->has_entered_function) &&
        !add_compiled(walk, code, pc, is_entering ? in_register : closure) &&
        !keep_given_name(walk))
        add_unnamed(walk);
    if (!is_owner && walk->index < UNFINISHED_FRAMES)
        add_skipped_caller(walk);
}

/* Returns false if the code has nothing to do with WebAssembly. */
static bool name_wasm(struct walk *walk, uint64_t pc)
{
    const struct v8_layout *layout = &walk->heap->layout;
    bool is_function = has_type(walk, layout->frame_type.wasm);
    bool is_wrapper = has_type(walk, layout->frame_type.wasm_to_js) ||
                      has_type(walk, layout->frame_type.js_to_wasm);
    if (!is_function && !is_wrapper && walk->index >= UNFINISHED_FRAMES)
        return false;
    /* The frame may be the caller's, so JavaScript that is known comes first. */
    struct v8_code *code = v8_is_known_code(walk->codes, pc)
                               ? v8_machine_code(walk->codes, pc, walk->slots.closure)
                               : NULL;
    if (code && code->kind <= V8_OPTIMISED)
        return false;
    location_id location = 0;
    bool is_found = wasm_find(walk->frames->wasm, walk->heap, pc,
                              is_function ? walk->slots.closure : 0, &location);
    if (is_wrapper && !(location && walk->frame->is_interrupted))
        location = 0;
    if (location)
        add(walk, location);
    else if (is_found || is_wrapper)
        add_stub(walk, &walk->frames->stub, STUB_NAME);
    else if (is_function && !keep_given_name(walk))
        add_unnamed(walk);
    return is_found || is_wrapper || is_function;
}

static void name_generated(struct walk *walk)
{
    const struct slots *slots = &walk->slots;
    uint64_t pc = walk->frame->pc - !walk->frame->is_interrupted;
    if (name_wasm(walk, pc))
        return;
    struct v8_code *code = v8_machine_code(walk->codes, pc, slots->closure);
    if (code && code->kind <= V8_OPTIMISED) {
        name_compiled(walk, code, pc);
        return;
    }
    bool is_regexp = has_type(walk, walk->heap->layout.frame_type.regexp);
    if (code && is_regexp)
        code->kind = V8_REGEXP;
    if (is_regexp || (code && code->kind == V8_REGEXP)) {
        if (!keep_given_name(walk))
            add_stub(walk, &walk->frames->regexp, "(regular expression)");
        return;
    }
    /* With --interpreted-frames-native-stack, each function has a copy of the interpreter's entry.
     */
    bool is_stub = code && code->kind == V8_STUB;
    if (is_stub && looks_interpreted(slots)) {
        struct v8_code *bytecode = bytecode_of_frame(walk, slots->bytecode, slots->closure);
        if (bytecode) {
            add_function(walk, bytecode, interpreter_offset(walk, bytecode));
            return;
        }
        is_stub = false;
    }
    /* Baseline code that can no longer be read still has its bytecode in the frame. */
    struct v8_code *bytecode = bytecode_if_any(walk);
    if (bytecode && !walk->frame->is_interrupted)
        add_function(walk, bytecode, V8_UNKNOWN_OFFSET);
    else if (keep_given_name(walk))
        return;
    else if (is_stub)
        add_stub(walk, &walk->frames->stub, STUB_NAME);
    else
        add_unnamed(walk);
}

void v8_frames_name(struct v8_frames *frames, const struct native_stack *stack, u32_vec *locations)
{
    struct walk walk = { .frames = frames,
                         .codes = frames->codes,
                         .heap = frames->codes->heap,
                         .context = frames->codes->heap->context,
                         .stack = stack,
                         .locations = locations };
    v8_codes_trim(walk.codes);
    for (; walk.index < stack->count; walk.index++) {
        walk.frame = &stack->frames[walk.index];
        walk.location = stack->locations[walk.index];
        enum code_class class = walk.frame->pc ? classify(&walk) : NATIVE;
        if (class != GENERATED)
            add(&walk, walk.location);
        if (class == NATIVE)
            continue;
        walk.slots = read_slots(&walk);
        if (class == GENERATED)
            name_generated(&walk);
        else if (class == INTERPRETER)
            name_interpreted(&walk);
        else if (class == BASELINE_PROLOGUE)
            name_baseline_prologue(&walk);
        else
            name_builtin(&walk);
    }
}
