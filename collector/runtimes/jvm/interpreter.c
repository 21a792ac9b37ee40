#include "collector/runtimes/jvm/interpreter.h"

#include "collector/runtimes/jvm/frame_rules.h"
#include "collector/unwind/assumed_rules.h"
#include "collector/unwind/instruction.h"

#include <string.h>

/* The words below the frame pointer. The JVM publishes only the first. The bytecode's address is in
 * one of two, and no other word points into the method's bytecodes. */
enum { WORD = 8, CALLER_SP_SLOT = 1, METHOD_SLOT = 3, FIRST_BCP_SLOT = 7, LAST_BCP_SLOT = 8 };

void interpreter_free(struct interpreter *interpreter)
{
    buffer_free(&interpreter->code);
    vec_free(&interpreter->entries);
}

void interpreter_load(struct interpreter *interpreter)
{
    enum { MAX_SIZE = 2 << 20, MIN_CODELET_SIZE = 16 };
    const struct vm *vm = interpreter->methods->vm;
    const struct reader_context *context = vm->context;
    if (interpreter->code.size)
        return;
    uint64_t queue = vm_static(vm, INTERPRETER_QUEUE), size = vm_read(vm, queue, QUEUE_END);
    interpreter->start = vm_read(vm, queue, QUEUE_BUFFER);
    if (size > MAX_SIZE ||
        !memory_append(context->memory, interpreter->start, size, &interpreter->code))
        return;
    for (size_t offset = 0; offset < size;) {
        uint64_t codelet = interpreter->start + offset;
        uint64_t length = vm_read(vm, codelet, CODELET_SIZE);
        if (length < MIN_CODELET_SIZE || length > size - offset)
            break;
        char text[128];
        if ((int32_t)vm_read(vm, codelet, CODELET_BYTECODE) < 0 &&
            memory_text(context->memory, vm_read(vm, codelet, CODELET_DESCRIPTION), text,
                        sizeof text) &&
            strstr(text, "method entry point"))
            context->builder->failed |=
                !vec_push(&interpreter->entries, (struct method_entry){ offset, offset + length });
        offset += length;
    }
}

/* An interpreted method extends its caller's frame, so it saves the caller's stack pointer. */
static const struct rule *frame_rule(const struct reader_context *context, bool has_saved_sp)
{
    struct rule_draft draft;
    draft_frame_pointer(&draft, context->arch);
    if (has_saved_sp)
        draft_register(&draft, RSP, SAVED_AT_OFFSET, -(2 + CALLER_SP_SLOT) * WORD);
    else
        draft_register(&draft, RSP, IN_REGISTER, R13);
    return rule_intern(context->rules, context->arch, &draft);
}

static uint8_t dwarf_register(unsigned encoding)
{
    static const uint8_t first_eight[] = { RAX, 2, 1, RBX, RSP, RBP, 4, 5 };
    return encoding < COUNT_OF(first_eight) ? first_eight[encoding] : (uint8_t)encoding;
}

static bool decode(const struct interpreter *interpreter, size_t offset, struct instruction *out)
{
    const struct buffer *code = &interpreter->code;
    *out = (struct instruction){ 0 };
    return offset < code->size && decode_x86(out, interpreter->methods->vm->context->arch,
                                             code->data + offset, code->size - offset, offset);
}

/* A method ends by popping its return address and restoring its caller's stack pointer. */
struct method_exit {
    size_t pop, restore, end; /* the offsets of those instructions, and of the next */
    uint8_t return_register, sp_register;
};

static bool match_pop(const struct interpreter *interpreter, size_t offset,
                      struct method_exit *exit)
{
    enum { REX_B = 0x41, REX_W = 0x48, POP = 0x58, MOVE = 0x8b, TO_RSP = 0xe0 };
    if (offset + WORD > interpreter->code.size)
        return false;
    const uint8_t *at = interpreter->code.data + offset;
    bool is_extended = at[0] == REX_B;
    const uint8_t *move = at + is_extended + 1;
    *exit = (struct method_exit){
        .pop = offset,
        .restore = offset + is_extended + 1,
        .end = offset + is_extended + 4,
        .return_register = dwarf_register((at[is_extended] & 7u) + 8 * is_extended),
        .sp_register = dwarf_register((move[2] & 7u) + 8 * (move[0] & 1u)),
    };
    return (at[is_extended] & ~7) == POP && (move[0] & ~1) == REX_W && move[1] == MOVE &&
           (move[2] & ~7) == TO_RSP;
}

/* An exit begins after `leave`, where Java 25 first clears a flag. Without a frame it begins at the
 * pop, and r13 has the stack pointer. */
static bool match_exit(const struct interpreter *interpreter, size_t offset,
                       struct method_exit *exit)
{
    enum { LEAVE = 0xc9 };
    if (offset == 0 || interpreter->code.data[offset - 1] != LEAVE)
        return match_pop(interpreter, offset, exit) && exit->sp_register == R13;
    struct instruction first;
    return match_pop(interpreter, offset, exit) ||
           (decode(interpreter, offset, &first) && first.flow == FLOW_NEXT &&
            match_pop(interpreter, offset + first.length, exit));
}

/* Returns NULL unless the code from the exit runs straight to the offset. */
static const struct rule *rule_after_exit(const struct interpreter *interpreter,
                                          const struct method_exit *exit, size_t offset)
{
    const struct reader_context *context = interpreter->methods->vm->context;
    const struct buffer *code = &interpreter->code;
    struct handover handover = { offset <= exit->pop ? NO_REGISTER : exit->return_register, 0,
                                 exit->sp_register };
    if (offset <= exit->restore)
        return handover_rule(context, handover);
    handover.caller_sp = NO_REGISTER;
    bool has_called = false;
    int32_t saved_at = 0; /* how much had been pushed with the return address, if it is pushed */
    for (size_t at = exit->end; at != offset;) {
        struct instruction next;
        if (at > offset || !decode(interpreter, at, &next) || next.flow == FLOW_UNKNOWN ||
            next.flow == FLOW_RETURN)
            return NULL;
        /* A call comes in two forms, for either alignment of the stack, with a jump between. */
        if (next.flow == FLOW_JUMP && !has_called)
            return NULL;
        has_called |= next.flow == FLOW_CALL;
        handover.pushed -= next.sp_change_before + next.sp_change_after;
        if (next.length == 1 && next.pushes &&
            dwarf_register(code->data[at] & 7u) == exit->return_register)
            saved_at = handover.pushed;
        at += next.length;
    }
    if (saved_at && handover.pushed >= saved_at) {
        handover.return_register = NO_REGISTER;
        handover.pushed -= saved_at;
        handover.pushed_before = saved_at - WORD;
    }
    return handover_rule(context, handover);
}

static const struct rule *exit_rule(const struct interpreter *interpreter, size_t offset)
{
    /* The longest is that of an exception, which asks the JVM where the caller's handler is. */
    enum { MAX_EXIT_SIZE = 128 };
    struct method_exit exit;
    for (size_t back = 0; back <= MIN(offset, MAX_EXIT_SIZE); back++)
        if (match_exit(interpreter, offset - back, &exit))
            return rule_after_exit(interpreter, &exit, offset);
    return NULL;
}

/* Returns the offset of these bytes in the entry, or SIZE_MAX. */
static size_t find_in_entry(const struct interpreter *interpreter, const struct method_entry *entry,
                            const char *bytes)
{
    const uint8_t *code = interpreter->code.data;
    const uint8_t *found =
        memmem(code + entry->start, entry->end - entry->start, bytes, strlen(bytes));
    return found ? (size_t)(found - code) : SIZE_MAX;
}

/* For an entry without a frame: returns how much it pops from here on, before it leaves. */
static int32_t pushed_by_entry(const struct interpreter *interpreter, size_t offset)
{
    enum { MAX_INSTRUCTIONS = 128 };
    int64_t popped = 0;
    struct method_exit exit;
    struct instruction next;
    for (size_t i = 0; i < MAX_INSTRUCTIONS && decode(interpreter, offset, &next); i++) {
        if (match_pop(interpreter, offset, &exit))
            return (int32_t)popped;
        if (next.flow == FLOW_UNKNOWN || next.fp_from_sp)
            break;
        popped += (int64_t)next.sp_change_before + next.sp_change_after;
        offset = next.flow == FLOW_JUMP ? next.target : offset + next.length;
    }
    return 0;
}

/* An entry pops the return address, pushes the method's locals, and then builds the frame. Some,
 * such as those of Math's methods, do their work without one. */
static const struct rule *entry_rule(const struct interpreter *interpreter,
                                     const struct method_entry *entry, size_t offset,
                                     bool *has_method)
{
    static const char pop_return[] = "\x58\x4c\x8d\x74\xcc\xf8"; /* pop rax; lea r14, locals */
    static const char enter[] = "\x50\x55\x48\x8b\xec"; /* push rax; push rbp; mov rbp, rsp */
    enum { FRAME_BUILT_WITHIN = 16 };
    const struct reader_context *context = interpreter->methods->vm->context;
    size_t popped_at = find_in_entry(interpreter, entry, pop_return);
    size_t pushed_at = find_in_entry(interpreter, entry, enter);
    struct handover handover = { NO_REGISTER, 0, R13 };
    if (offset <= pushed_at) {
        handover.return_register = offset > popped_at ? RAX : NO_REGISTER;
        handover.pushed = offset < popped_at ? pushed_by_entry(interpreter, offset) : 0;
    } else if (offset < pushed_at + strlen(enter)) {
        handover.pushed = offset > pushed_at + 1 ? WORD : 0;
    } else {
        *has_method = offset > pushed_at + strlen(enter) + FRAME_BUILT_WITHIN;
        return frame_rule(context, offset > pushed_at + strlen(enter));
    }
    return handover_rule(context, handover);
}

struct interpreter_site interpreter_site(const struct interpreter *interpreter, uint64_t pc)
{
    size_t offset = pc - interpreter->start;
    const struct rule *rule = exit_rule(interpreter, offset);
    if (rule)
        return (struct interpreter_site){ rule, PHASE_LEFT };
    vec_each(entry, &interpreter->entries) {
        if (offset < entry->start || offset >= entry->end)
            continue;
        bool has_method = false;
        rule = entry_rule(interpreter, entry, offset, &has_method);
        return (struct interpreter_site){ rule, has_method ? PHASE_RUNNING : PHASE_ENTERING };
    }
    return (struct interpreter_site){ frame_rule(interpreter->methods->vm->context, true),
                                      PHASE_RUNNING };
}

static uint64_t frame_slot(const struct native_stack *stack, size_t index, uint64_t slot)
{
    uint64_t value;
    return stack_read(&stack->copy, stack->frames[index].fp - slot * WORD, WORD, &value) ? value
                                                                                         : 0;
}

/* Returns 0 unless the frame is the one that was sampled. */
static uint64_t leaf_register(const struct reader_context *context, size_t index, unsigned number)
{
    return index == 0 ? unwind_sampled_register(context->arch, context->sample, number) : 0;
}

location_id interpreter_location(const struct interpreter *interpreter,
                                 const struct native_stack *stack, size_t index,
                                 enum interpreter_phase phase)
{
    struct methods *methods = interpreter->methods;
    const struct reader_context *context = methods->vm->context;
    uint64_t address = phase == PHASE_ENTERING ? leaf_register(context, index, RBX)
                                               : frame_slot(stack, index, METHOD_SLOT);
    const struct java_method *method = address ? methods_find(methods, address) : NULL;
    if (!method)
        return 0;
    if (phase == PHASE_ENTERING || method->code_size == 0)
        return methods_location(methods, method, -1);
    /* The frame's copy is renewed only at calls. */
    const uint64_t places[] = { leaf_register(context, index, R13),
                                frame_slot(stack, index, LAST_BCP_SLOT),
                                frame_slot(stack, index, FIRST_BCP_SLOT) };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] - method->bytecodes < method->code_size)
            return methods_location(methods, method, (int64_t)(places[i] - method->bytecodes));
    return 0;
}
