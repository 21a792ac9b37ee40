#include "core/query/views/summary/stack_quality.h"

#include "core/query/states/wall_events.h"
#include "core/query/tree/interpreter_frames.h"

#include <math.h>
#include <string.h>

struct stack_info {
    uint32_t frames, unnamed_frames;
    uint32_t truncation;
    location_id outermost; /* not counting markers */
    bool lacks_script, lacks_callee;
};

static const struct function *function_at(const struct profile *profile, stack_id stack)
{
    frame_id frame = profile->locations.items[profile->stacks.items[stack].location].frame;
    return &profile->functions.items[profile->frames.items[frame].function];
}

static void describe_stacks(const struct profile *profile, const struct shown_stacks *shown,
                            struct stack_info *infos)
{
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        const struct function *function = function_at(profile, id);
        infos[id] = infos[shown_caller(shown, profile, id)];
        if (shown_leaf(shown, id) != id)
            continue;
        if (profile->modules.items[function->module].kind != MODULE_MARKER) {
            if (infos[id].frames++ == 0)
                infos[id].outermost = stack->location;
            infos[id].unnamed_frames += (function->flags & FUNCTION_UNNAMED) != 0;
            continue;
        }
        const char *marker = profile_string(profile, function->linkage_name);
        infos[id].lacks_script |= strcmp(marker, UNREAD_SCRIPT_NAME) == 0;
        infos[id].lacks_callee |= strcmp(marker, UNMATCHED_CALLEE_NAME) == 0;
        if (!infos[id].truncation)
            infos[id].truncation = profile_truncation(profile, stack->location);
    }
    infos[0] = (struct stack_info){ 1, 1 }; /* queries show an empty stack as [unknown] */
}

static void rank_modules(struct stack_quality *result, double *weights, size_t count, double total)
{
    while (result->unnamed_module_count < MAX_UNNAMED_MODULES) {
        module_id top = 0;
        for (module_id module = 1; module < count; module++)
            top = weights[module] > weights[top] ? module : top;
        if (weights[top] == 0)
            return;
        result->unnamed_modules[result->unnamed_module_count++] =
            (struct unnamed_module){ top, weights[top] / total };
        weights[top] = 0;
    }
}

static uint32_t known_reason(uint32_t truncation)
{
    return truncation < TRUNCATION_REASONS ? truncation : 0;
}

static bool find_main_cause(struct stack_quality *result, const struct profile *profile,
                            const struct stack_info *infos, const double *weights)
{
    enum { KERNEL_CHAIN_FRAMES = 127 };
    struct main_cause *cause = &result->main_cause;
    for (uint32_t reason = 1; reason < TRUNCATION_REASONS; reason++)
        if (result->truncated_by[reason] > result->truncated_by[cause->reason])
            cause->reason = reason;
    SCOPED(free_pointer) double *by_function = calloc(profile->functions.count, sizeof(double));
    SCOPED(free_pointer) double *by_module = calloc(profile->modules.count, sizeof(double));
    if (!by_function || !by_module)
        return false;
    double deep = 0, shallow = 0;
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        if (!infos[id].truncation || known_reason(infos[id].truncation) != cause->reason)
            continue;
        function_id function = profile_physical_function(profile, infos[id].outermost);
        by_function[function] += weights[id];
        by_module[profile->functions.items[function].module] += weights[id];
        if (infos[id].frames >= KERNEL_CHAIN_FRAMES)
            deep += weights[id];
        else
            shallow += weights[id];
    }
    cause->is_deep = deep > shallow;
    for (function_id id = 1; id < profile->functions.count; id++) {
        double own = by_module[profile->functions.items[id].module];
        double top = by_module[profile->functions.items[cause->function].module];
        if (own > top || (own == top && by_function[id] > by_function[cause->function]))
            cause->function = id;
    }
    return true;
}

bool stack_quality_measure(struct stack_quality *result, const struct profile *profile,
                           const struct event *event)
{
    SCOPED(free_pointer)
    struct stack_info *infos = calloc(profile->stacks.count, sizeof *infos);
    SCOPED(free_pointer) double *weights = calloc(profile->stacks.count, sizeof *weights);
    SCOPED(free_pointer) double *unnamed = calloc(profile->modules.count, sizeof *unnamed);
    SCOPED(shown_stacks_free) struct shown_stacks shown = { 0 };
    if (!infos || !weights || !unnamed || !shown_stacks_build(&shown, profile))
        return false;
    describe_stacks(profile, &shown, infos);
    for (size_t row = 0; row < event->samples.rows; row++)
        weights[event->samples.stack[row]] += fabs((double)event->samples.weight[row]);

    *result = (struct stack_quality){ 0 };
    if (event_has_waits(profile, event))
        result->wait_label = event_is_off_cpu(profile, event) ? "waiting" : "wall time";
    double total = 0, frames = 0;
    for (stack_id id = 0; id < profile->stacks.count; id++) {
        double weight = weights[id];
        if (weight == 0)
            continue;
        total += weight;
        frames += weight * infos[id].frames;
        result->unnamed_frames += weight * infos[id].unnamed_frames;
        result->unread_script += infos[id].lacks_script ? weight : 0;
        result->unmatched_callee += infos[id].lacks_callee ? weight : 0;
        uint32_t reason = infos[id].truncation;
        if (reason) {
            result->truncated += weight;
            result->truncated_by[known_reason(reason)] += weight;
        }
        const struct stack *stack = &profile->stacks.items[id];
        bool is_runnable =
            stack->caller &&
            wall_marker_of(profile, profile_physical_function(profile, stack->location)) ==
                MARKER_RUNNABLE;
        const struct function *leaf =
            function_at(profile, shown_leaf(&shown, is_runnable ? stack->caller : id));
        if (leaf->flags & FUNCTION_UNNAMED) {
            result->unnamed_leaves += weight;
            unnamed[leaf->module] += weight;
        }
    }
    total = fmax(total, 1);
    result->truncated /= total;
    for (size_t reason = 0; reason < TRUNCATION_REASONS; reason++)
        result->truncated_by[reason] /= total;
    result->unnamed_leaves /= total;
    result->unread_script /= total;
    result->unmatched_callee /= total;
    result->unnamed_frames /= fmax(frames, 1);
    rank_modules(result, unnamed, profile->modules.count, total);
    return result->truncated == 0 || find_main_cause(result, profile, infos, weights);
}
