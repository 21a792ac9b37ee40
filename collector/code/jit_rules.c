#include "collector/code/jit_rules.h"

#include "collector/code/live_memory.h"
#include "collector/unwind/assumed_rules.h"

#include <string.h>

/* A process's pid reads nothing once its main thread has exited, and a sampled thread may exit. */
static size_t read_code(const void *context, uint64_t address, void *bytes, size_t size)
{
    const struct jit_rules *rules = context;
    if (rules->process->from_file)
        return 0;
    size_t got = live_read(rules->process->pid, address, bytes, size);
    return got ? got : live_read(rules->tid, address, bytes, size);
}

bool jit_read_code(const struct jit_rules *rules, uint64_t address, uint8_t bytes[CODE_PRINT_SIZE])
{
    return read_code(rules, address, bytes, CODE_PRINT_SIZE) == CODE_PRINT_SIZE;
}

bool jit_follows_call(const struct jit_rules *rules, uint64_t pc)
{
    uint8_t last;
    return read_code(rules, pc - 1, &last, 1) &&
           follows_call(&(struct code_reader){ rules->arch, rules, read_code }, pc);
}

static const struct rule *traced(const struct jit_rules *rules, uint64_t pc, bool is_return_address)
{
    return trace_to_return(&(struct code_reader){ rules->arch, rules, read_code }, pc,
                           is_return_address ? TRACE_RETURNED_TO : TRACE_INTERRUPTED, rules->pool);
}

/* Whether a trampoline saves the frame pointer depends on the version, but not its frame's size. */
static const struct rule *python_rule(struct jit_rules *rules, uint64_t pc, bool is_return_address)
{
    enum { TRAMPOLINE_FRAME_SIZE = 16 };
    const struct rule *rule = traced(rules, pc, is_return_address);
    if (!is_return_address)
        return rule ? rule : &rule_none;
    if (rule && !rules->python_calling)
        rules->python_calling = rule;
    if (rule || rules->python_calling)
        return rule ? rule : rules->python_calling;
    return rule_fixed_frame(rules->pool, rules->arch, TRAMPOLINE_FRAME_SIZE);
}

bool jit_lacks_frame_pointers(const struct jit_process *process, const struct arch *arch)
{
    return process->runtime == RUNTIME_JAVA && arch == &arch_x86_64 &&
           process->options & OPTIONS_KNOWN && !options_give_whole_stacks(process->options);
}

/* HotSpot's interpreter is one block of code, in which each bytecode ends with the same jump. */
static bool is_in_interpreter(struct jit_rules *rules, uint64_t pc)
{
    enum { REACH = 16 << 10, LARGEST_INTERPRETER = 512 << 10 };
    static const uint8_t dispatch[] = { 0x41, 0xff, 0x24, 0xda }; /* jmp [r10 + rbx * 8] */
    struct code_range *known = &rules->interpreter;
    if (pc >= known->start && pc < known->end)
        return true;
    if (known->end && pc + LARGEST_INTERPRETER - known->start > 2 * (uint64_t)LARGEST_INTERPRETER)
        return false;
    uint8_t bytes[2 * REACH];
    if (read_code(rules, pc - REACH, bytes, sizeof bytes) != sizeof bytes ||
        !memmem(bytes, REACH, dispatch, sizeof dispatch) ||
        !memmem(bytes + REACH, REACH, dispatch, sizeof dispatch))
        return false;
    *known =
        (struct code_range){ known->end ? MIN(known->start, pc) : pc, MAX(known->end, pc + 1) };
    return true;
}

/* By default only the interpreter keeps a frame pointer. In compiled code the register may still
 * point at an interpreted caller's frame, and following it would skip the frames between. An
 * interpreted method extends its caller's frame, and saves that one's stack pointer in its own. */
static const struct rule *java_rule(struct jit_rules *rules, uint64_t pc, bool is_return_address)
{
    const struct arch *arch = rules->arch;
    if (!is_in_interpreter(rules, pc)) {
        const struct rule *rule = traced(rules, pc, is_return_address);
        return rule ? rule : &rule_none;
    }
    struct rule_draft draft;
    draft_frame_pointer(&draft, arch);
    draft_register(&draft, arch->sp, SAVED_AT_OFFSET, -3 * arch->word_size);
    return rule_intern(rules->pool, arch, &draft);
}

const struct rule *jit_rule_at(struct jit_rules *rules, uint64_t pc, bool is_return_address,
                               struct code_range builtin)
{
    const struct jit_process *process = rules->process;
    const struct rule *rule = NULL;
    if (process->runtime == RUNTIME_PYTHON)
        return python_rule(rules, pc, is_return_address);
    if (jit_lacks_frame_pointers(process, rules->arch))
        return java_rule(rules, pc, is_return_address);
    if (builtin.end)
        return rule_in_v8_builtin(&(struct code_reader){ rules->arch, rules, read_code },
                                  builtin.start, builtin.end, pc, is_return_address, rules->pool);
    /* V8's callees pop their arguments, so no trace of its code may pass over a call. */
    if (process->runtime == RUNTIME_NODE)
        rule = is_return_address || process->from_file
                   ? NULL
                   : live_generated_rule(rules->tid, rules->arch, pc, rules->pool);
    else if (!is_return_address || !options_give_whole_stacks(process->options))
        rule = traced(rules, pc, is_return_address);
    return rule ? rule : rule_frame_pointer(rules->pool, rules->arch);
}
