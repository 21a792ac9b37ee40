/* Node: unwinding V8's compiled code and its builtins. The advice is for a process that the reader
 * cannot read. */
#include "core/runtimes/node.h"

#include "collector/runtimes/node/builtins.h"
#include "collector/runtimes/node/reader.h"
#include "collector/runtimes/process.h"
#include "collector/unwind/assumed_rules.h"
#include "core/base/text.h"

enum { INTERPRETED_FRAMES = 1 };

/* V8 accepts an underscore in place of a dash. */
static unsigned parse_option(const char *word)
{
    for (const char *flag = "--interpreted-frames-native-stack"; *flag; word++, flag++)
        if (*word != *flag && !(*word == '_' && *flag == '-'))
            return 0;
    return INTERPRETED_FRAMES;
}

static const struct rule *symbol_rule(const struct rule_request *request)
{
    return after_prefix(request->name, V8_BUILTIN_PREFIX) ? v8_builtin_rule(request) : NULL;
}

/* Compiled code keeps a frame pointer except in a prologue or epilogue, where following it would
 * skip the caller. Callees pop their arguments, so no trace may continue past a call. */
static const struct rule *jit_rule(struct runtime_process *process,
                                   const struct rule_request *request)
{
    (void)process;
    const struct code_reader *code = &request->code;
    if (v8_builtin_name(request->name))
        return v8_builtin_rule(request);
    if (!request->is_return_address) {
        const struct rule *rule = analyze_to_return(code, request->pc, ANALYZE_JIT, request->pool);
        if (rule && rule->cfa.number == code->arch->sp)
            return rule;
    }
    return rule_frame_pointer(request->pool, code->arch);
}

/* Its hand-written code keeps them too. */
static bool keeps_frame_pointers(const struct runtime_process *process, const struct arch *arch)
{
    (void)process;
    (void)arch;
    return true;
}

static void advise(const struct runtime_process *process, enum jit_coverage coverage,
                   struct builder *builder)
{
    if (coverage == JIT_NO_FILE)
        builder_notice(builder, "jit", "Node wrote no names for its JavaScript.",
                       "Start it with --perf-basic-prof --interpreted-frames-native-stack.");
    else if (process->options_known && !(process->options & INTERPRETED_FRAMES))
        builder_notice(builder, "jit", "JavaScript that Node had not compiled yet has no names.",
                       "Start it with --interpreted-frames-native-stack too.");
}

const struct runtime node_runtime = {
    .info = &node_info,
    .symbol_rule = symbol_rule,
    .reader = &node_reader,
    .parse_option = parse_option,
    .option_variables = (const char *const[]){ "NODE_OPTIONS", NULL },
    .jit_rule = jit_rule,
    .keeps_frame_pointers = keeps_frame_pointers,
    .has_unaligned_frames = true,
    .names_stripped_code = true,
    .advise = advise,
};
