#include "collector/runtimes/jvm/frame_rules.h"

#include "collector/unwind/assumed_rules.h"

#include <string.h>

enum { WORD = 8 };

static const struct handover return_on_top = { .return_register = NO_REGISTER,
                                               .caller_sp = NO_REGISTER };

static size_t read_code(const void *context, uint64_t address, void *bytes, size_t size)
{
    struct memory *memory = ((const struct reader_context *)context)->memory;
    size_t done = 0;
    while (done < size) {
        size_t part = MIN(size - done, MEMORY_BLOCK_SIZE - (address + done) % MEMORY_BLOCK_SIZE);
        if (!memory_read(memory, address + done, (uint8_t *)bytes + done, part))
            break;
        done += part;
    }
    return done;
}

static struct code_reader code_of(const struct reader_context *context)
{
    return (struct code_reader){ context->arch, context, read_code };
}

bool is_after_call(const struct reader_context *context, uint64_t pc)
{
    struct code_reader code = code_of(context);
    return follows_call(&code, pc);
}

bool is_in_call_stub(const struct reader_context *context, const struct blob_layout *blob,
                     uint64_t pc)
{
    enum { LOAD_METHOD = 0xbb48, LOAD_LENGTH = 10 }; /* mov rbx, METHOD, which a jump follows */
    return pc >= blob->stubs &&
           (memory_number(context->memory, pc, 2) == LOAD_METHOD ||
            memory_number(context->memory, pc - LOAD_LENGTH, 2) == LOAD_METHOD);
}

const struct rule *handover_rule(const struct reader_context *context, struct handover handover)
{
    bool is_on_stack = handover.return_register == NO_REGISTER;
    struct rule_draft draft;
    int32_t above = is_on_stack ? WORD + handover.pushed_before : 0;
    draft_begin(&draft, RULE_ASSUMED, context->arch, RSP, handover.pushed + above);
    if (is_on_stack)
        draft_register(&draft, context->arch->pc, SAVED_AT_OFFSET, -above);
    else
        draft_register(&draft, context->arch->pc, IN_REGISTER, handover.return_register);
    if (handover.caller_sp != NO_REGISTER)
        draft_register(&draft, RSP, IN_REGISTER, handover.caller_sp);
    return rule_intern(context->rules, context->arch, &draft);
}

/* Compiled code uses rbp for data, but saves its caller's below the return address. */
static const struct rule *sized_frame_rule(const struct reader_context *context, int64_t size)
{
    if (size < 2 * (int64_t)WORD)
        return rule_frameless(context->rules, context->arch);
    struct rule_draft draft;
    draft_begin(&draft, RULE_ASSUMED, context->arch, RSP, (int32_t)size);
    draft_register(&draft, RBP, SAVED_AT_OFFSET, -2 * WORD);
    draft_register(&draft, context->arch->pc, SAVED_AT_OFFSET, -WORD);
    return rule_intern(context->rules, context->arch, &draft);
}

const struct rule *whole_frame_rule(const struct reader_context *context,
                                    const struct blob_layout *blob)
{
    return sized_frame_rule(context, blob->frame_size);
}

bool read_instruction(const struct reader_context *context, uint64_t pc, struct instruction *out)
{
    uint8_t bytes[MAX_INSTRUCTION_LENGTH];
    *out = (struct instruction){ 0 };
    return decode_x86(out, context->arch, bytes, read_code(context, pc, bytes, sizeof bytes), pc);
}

/* A frame has the blob's size except in an epilogue, and where registers are pushed for a moment.
 * The instructions that follow show both, by what they pop. */
static const struct rule *rule_by_next_instructions(const struct reader_context *context,
                                                    const struct blob_layout *blob, uint64_t pc)
{
    enum { MAX_INSTRUCTIONS = 48 };
    int64_t popped = 0, most_popped = 0;
    struct instruction next = { 0 };
    for (size_t i = 0; pc >= blob->code && pc < blob->code_end; i++) {
        /* Stopping halfway through an epilogue would count the frame twice. */
        bool is_far = i >= (popped > 0 ? 8 * MAX_INSTRUCTIONS : MAX_INSTRUCTIONS);
        if (is_far || !read_instruction(context, pc, &next))
            break;
        enum transfer fp = next.transfers[TRACK_FP].kind;
        if (next.sp_from_fp && fp == TRANSFER_RESTORE)
            return rule_frame_pointer(context->rules, context->arch);
        if (next.flow == FLOW_RETURN)
            return sized_frame_rule(context, popped + WORD);
        if (next.flow == FLOW_UNKNOWN || next.sp_lost || next.sp_from_fp ||
            (next.pushes && fp == TRANSFER_SAVE))
            break;
        popped += (int64_t)next.sp_change_before + next.sp_change_after;
        if (fp == TRANSFER_RESTORE && next.sp_change_after)
            return sized_frame_rule(context, popped + WORD);
        most_popped = MAX(most_popped, popped);
        pc = next.flow == FLOW_JUMP ? next.target : pc + next.length;
    }
    return sized_frame_rule(context, blob->frame_size + most_popped);
}

/* Follows a prologue from `entry`. Returns NULL if the frame is complete before `pc`. */
static const struct rule *prologue_rule(const struct reader_context *context,
                                        const struct blob_layout *blob, uint64_t entry, uint64_t pc)
{
    enum { MAX_PROLOGUE_SIZE = 128, JUMP = 0xe9, PATCHED_LENGTH = 7 };
    if (pc - entry > MAX_PROLOGUE_SIZE)
        return NULL;
    /* When a method is replaced, a jump overwrites its first instruction. That either probed the
     * stack or made the frame, and then the store of rbp follows. */
    int64_t size = WORD;
    struct instruction next;
    if (pc > entry && memory_number(context->memory, entry, 1) == JUMP) {
        entry += PATCHED_LENGTH;
        if (read_instruction(context, entry, &next) &&
            next.transfers[TRACK_FP].kind == TRANSFER_SAVE && !next.pushes)
            size = blob->frame_size;
    }
    bool has_saved_fp = false;
    for (; entry < pc && read_instruction(context, entry, &next); entry += next.length) {
        size -= next.sp_change_before;
        has_saved_fp |= next.transfers[TRACK_FP].kind == TRANSFER_SAVE;
        if (has_saved_fp && size >= blob->frame_size)
            return NULL;
    }
    if (entry != pc)
        return pc < blob->frame_complete ? &rule_none : NULL;
    return has_saved_fp ? sized_frame_rule(context, size)
                        : rule_fixed_frame(context->rules, context->arch, (int32_t)size);
}

/* Code that throws or is replaced leaves by a jump, straight after its epilogue. */
static bool is_after_epilogue(const struct reader_context *context, const struct blob_layout *blob,
                              uint64_t pc)
{
    uint8_t before[8];
    uint32_t added = blob->frame_size - 2 * WORD;
    const uint8_t narrow[] = { 0x48, 0x83, 0xc4, (uint8_t)added, 0x5d }; /* add rsp; pop rbp */
    const uint8_t wide[] = { 0x48, 0x81, 0xc4, (uint8_t)added, (uint8_t)(added >> 8), 0, 0, 0x5d };
    memory_read(context->memory, pc - sizeof before, before, sizeof before);
    return memcmp(before, wide, sizeof wide) == 0 ||
           memcmp(before + sizeof before - sizeof narrow, narrow, sizeof narrow) == 0;
}

const struct rule *compiled_method_rule(const struct reader_context *context,
                                        const struct blob_layout *blob, uint64_t pc,
                                        bool is_return_address)
{
    /* The wrappers of method handles' intrinsics have no frame. */
    if (!blob->frame_size)
        return rule_frameless(context->rules, context->arch);
    if (is_return_address)
        return rule_by_next_instructions(context, blob, pc);
    bool is_osr = blob->osr_entry > blob->code && pc >= blob->osr_entry;
    uint64_t entry = is_osr ? blob->osr_entry : blob->verified_entry;
    if (pc <= entry || is_after_epilogue(context, blob, pc))
        return rule_frameless(context->rules, context->arch);
    const struct rule *rule = prologue_rule(context, blob, entry, pc);
    return rule ? rule : rule_by_next_instructions(context, blob, pc);
}

static bool has_prefix(const uint8_t *bytes, const char *prefix)
{
    return memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* A blob has two adapters: from the interpreter to compiled code, and then back. Each takes the
 * return address off the stack, makes room for the arguments, and puts the address back. */
struct adapter_state {
    enum {
        MOVING_TO_COMPILED,
        CHECKING, /* the collector's barrier may push registers */
        PATCHING, /* it calls the JVM, with its own stack pointer saved in r13 */
        MOVING_TO_INTERPRETED,
    } stage;
    struct handover handover;
    int32_t pushed_at_enter;
};

static void follow_check(struct adapter_state *state, const struct instruction *instruction)
{
    int32_t *pushed = &state->handover.pushed;
    if (instruction->fp_from_sp)
        state->pushed_at_enter = *pushed;
    if (instruction->sp_from_fp)
        *pushed = state->pushed_at_enter;
    *pushed =
        (int16_t)((int64_t)*pushed - instruction->sp_change_before - instruction->sp_change_after);
}

static void follow_adapter(struct adapter_state *state, const uint8_t *bytes,
                           const struct instruction *instruction)
{
    enum { PUSH_RAX = 0x50, POP_RAX = 0x58 };
    struct handover *handover = &state->handover;
    bool saves_sp = has_prefix(bytes, "\x4c\x8b\xec"); /* mov r13, rsp */
    if (state->stage == CHECKING) {
        follow_check(state, instruction);
        state->stage = saves_sp ? PATCHING : CHECKING;
    } else if (state->stage == PATCHING) {
        if (has_prefix(bytes, "\x49\x8b\xe5")) /* mov rsp, r13 */
            *state = (struct adapter_state){ MOVING_TO_INTERPRETED, return_on_top };
    } else if (instruction->flow == FLOW_UNKNOWN) {
        *state = (struct adapter_state){ CHECKING, return_on_top };
    } else if (saves_sp || has_prefix(bytes, "\x4c\x8d\x6c\x24\x08")) { /* lea r13, [rsp + 8] */
        handover->caller_sp = R13;
    } else if (bytes[0] == PUSH_RAX || has_prefix(bytes, "\x48\x89\x04\x24")) { /* mov [rsp], rax */
        handover->return_register = NO_REGISTER;
    } else if (bytes[0] == POP_RAX || instruction->sp_change_before || instruction->sp_lost) {
        handover->return_register = RAX;
    }
}

const struct rule *adapter_rule(const struct reader_context *context,
                                const struct blob_layout *blob, uint64_t pc)
{
    enum { MAX_ADAPTER_SIZE = 16 << 10 };
    struct adapter_state state = { MOVING_TO_COMPILED, return_on_top };
    uint64_t at = blob->code;
    struct instruction next;
    for (; at < pc && pc - at < MAX_ADAPTER_SIZE && read_instruction(context, at, &next);
         at += next.length) {
        uint8_t bytes[WORD];
        memory_read(context->memory, at, bytes, sizeof bytes);
        follow_adapter(&state, bytes, &next);
    }
    if (at != pc)
        return &rule_none;
    if (state.stage != PATCHING)
        return handover_rule(context, state.handover);
    struct rule_draft draft;
    draft_begin(&draft, RULE_ASSUMED, context->arch, R13, WORD);
    draft_register(&draft, context->arch->pc, SAVED_AT_OFFSET, -WORD);
    return rule_intern(context->rules, context->arch, &draft);
}

const struct rule *stub_rule(const struct reader_context *context, const struct blob_layout *blob,
                             const struct stub *stub, uint64_t pc, bool is_return_address)
{
    if (is_return_address && blob->frame_size) {
        /* Those that restore the stack pointer may have aligned it, and keep a frame pointer. */
        struct instruction next;
        if (read_instruction(context, pc, &next) && next.sp_lost)
            return rule_frame_pointer(context->rules, context->arch);
        const struct rule *rule = rule_by_next_instructions(context, blob, pc);
        return rule->flags & RULE_FRAME_RECORD ? rule : whole_frame_rule(context, blob);
    }
    struct code_reader code = code_of(context);
    enum analysis_start start = is_return_address ? ANALYZE_AFTER_CALL : ANALYZE_INTERRUPTED;
    const struct rule *rule = analyze_to_return(&code, pc, start, context->rules);
    if (!rule)
        rule = analyze_from_entry(&code, stub ? stub->start : blob->code,
                                  stub ? stub->end : blob->code_end, pc, context->rules);
    return rule ? rule : &rule_none;
}
