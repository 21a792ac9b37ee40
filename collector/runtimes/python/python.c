/* CPython's trampolines: one copy of the same few instructions for each Python function. */
#include "collector/runtimes/process.h"
#include "collector/unwind/assumed_rules.h"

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
    .state_size = sizeof(struct python_state),
    .jit_rule = jit_rule,
    .keeps_frame_pointers = keeps_frame_pointers,
};
