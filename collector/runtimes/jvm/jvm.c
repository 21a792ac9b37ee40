/* HotSpot. The rules and advice here are for a JVM that the reader cannot read, or that is known
 * only from a perf.data file. */
#include "collector/runtimes/jvm/reader.h"
#include "collector/runtimes/jvm/source_folders.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/text.h"

#include <string.h>

enum { MAP_AT_EXIT = 1, FRAME_POINTER_ON = 2, FRAME_POINTER_OFF = 4 };

struct jvm_state {
    uint64_t interpreter_start, interpreter_end; /* as much of it as has been seen */
};

static unsigned parse_option(const char *word)
{
    /* javac and the JDK's other tools pass on what follows -J. */
    if (after_prefix(word, "-J"))
        word += strlen("-J");
    if (after_prefix(word, "-XX:+DumpPerfMapAtExit"))
        return MAP_AT_EXIT;
    if (after_prefix(word, "-XX:+PreserveFramePointer"))
        return FRAME_POINTER_ON;
    return after_prefix(word, "-XX:-PreserveFramePointer") ? FRAME_POINTER_OFF : 0;
}

/* If both flags were given, the second may be the one in force. */
static bool preserves_frame_pointer(const struct runtime_process *process)
{
    return (process->options & (FRAME_POINTER_ON | FRAME_POINTER_OFF)) == FRAME_POINTER_ON;
}

static bool lacks_frame_pointer_flag(const struct runtime_process *process)
{
    return process->options_known && !preserves_frame_pointer(process);
}

/* Without the flag, compiled code on x86-64 uses the register for data. */
static bool keeps_frame_pointers(const struct runtime_process *process, const struct arch *arch)
{
    return arch != &arch_x86_64 || !lacks_frame_pointer_flag(process);
}

static bool writes_names_at_exit(const struct runtime_process *process)
{
    return process->options & MAP_AT_EXIT;
}

/* The interpreter is one block of code, in which each bytecode ends with the same jump. */
static bool is_in_interpreter(struct runtime_process *process, uint64_t pc)
{
    enum { REACH = 16 << 10, MAX_SIZE = 512 << 10 };
    static const uint8_t dispatch[] = { 0x41, 0xff, 0x24, 0xda }; /* jmp [r10 + rbx * 8] */
    struct jvm_state *state = process->state;
    bool is_located = state->interpreter_end != 0;
    if (pc >= state->interpreter_start && pc < state->interpreter_end)
        return true;
    if (is_located && pc + MAX_SIZE - state->interpreter_start > 2 * (uint64_t)MAX_SIZE)
        return false;
    uint8_t bytes[2 * REACH];
    if (runtime_process_read(process, pc - REACH, bytes, sizeof bytes) != sizeof bytes ||
        !memmem(bytes, REACH, dispatch, sizeof dispatch) ||
        !memmem(bytes + REACH, REACH, dispatch, sizeof dispatch))
        return false;
    state->interpreter_start = is_located ? MIN(state->interpreter_start, pc) : pc;
    state->interpreter_end = MAX(state->interpreter_end, pc + 1);
    return true;
}

/* An interpreted method extends its caller's frame, and saves the caller's stack pointer. */
static const struct rule *interpreter_rule(const struct arch *arch, struct interner *pool)
{
    struct rule_draft draft;
    draft_frame_pointer(&draft, arch);
    draft_register(&draft, arch->sp, SAVED_AT_OFFSET, -3 * arch->word_size);
    return rule_intern(pool, arch, &draft);
}

static const struct rule *jit_rule(struct runtime_process *process,
                                   const struct rule_request *request)
{
    const struct arch *arch = request->code.arch;
    if (request->is_return_address && preserves_frame_pointer(process))
        return rule_frame_pointer(request->pool, arch);
    if (keeps_frame_pointers(process, arch))
        return NULL;
    /* Only the interpreter has a frame pointer. In compiled code the register may still point at an
     * interpreted caller's frame, and following it would skip the frames between. */
    if (is_in_interpreter(process, request->pc))
        return interpreter_rule(arch, request->pool);
    const struct rule *rule = rule_request_trace(request);
    return rule ? rule : &rule_none;
}

static void advise_on_names(const struct runtime_process *process, enum jit_coverage coverage,
                            struct builder *builder)
{
    static const char *const problems[] = {
        [JIT_NO_FILE] = "Java wrote no names for its code.",
        [JIT_PARTLY_NAMED] = "Java wrote names for only some of its code.",
        [JIT_OLD_FILE] =
            "Java wrote its names long before the recording, and may have replaced code since.",
    };
    SCOPED(buffer_free) struct buffer advice = { 0 };
    if (runtime_process_is_running(process))
        buffer_printf(&advice, "Run `jcmd %u Compiler.perfmap` just before the recording ends.",
                      process->pid);
    else if (writes_names_at_exit(process))
        buffer_add_text(&advice, "Its map names only the code that is left when it exits "
                                 "normally; a jitdump agent such as libperf-jvmti.so names all.");
    else
        buffer_add_text(&advice,
                        "Start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
    if (coverage == JIT_NO_FILE && !writes_names_at_exit(process))
        buffer_add_text(&advice, " That needs JDK 16 or later; give an older one perf's agent, "
                                 "with -agentpath:PATH/libperf-jvmti.so.");
    builder_notice(builder, "jit", problems[coverage], buffer_text(&advice));
}

static void advise(const struct runtime_process *process, enum jit_coverage coverage,
                   struct builder *builder)
{
    if (coverage != JIT_NAMED)
        advise_on_names(process, coverage, builder);
    if (lacks_frame_pointer_flag(process))
        builder_notice(builder, "jit",
                       "Java was not asked to keep frame pointers, so its stacks may be truncated "
                       "or lack frames.",
                       "Start it with -XX:+PreserveFramePointer.");
}

const struct runtime jvm_runtime = {
    .info = &jvm_info,
    .reader = &jvm_reader,
    .source_folders = jvm_source_folders,
    .state_size = sizeof(struct jvm_state),
    .parse_option = parse_option,
    .option_variables =
        (const char *const[]){ "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", NULL },
    .jit_rule = jit_rule,
    .keeps_frame_pointers = keeps_frame_pointers,
    .names_code_late = true,
    .writes_names_at_exit = writes_names_at_exit,
    .advise = advise,
};
