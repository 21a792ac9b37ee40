#include "core/query/views/summary/interpreters.h"

#include "core/query/states/wall_events.h"
#include "core/runtimes/runtime_info.h"

#include <math.h>
#include <string.h>

typedef uint32_t interpreter_set; /* a bit for each row of runtime_infos */
_Static_assert(MAX_RUNTIME_INFOS <= 32, "each runtime needs a bit");

static interpreter_set interpreter_of(const char *module)
{
    for (size_t i = 0; runtime_infos[i]; i++)
        if (runtime_infos[i]->interpreter_notice && runtime_has_module(runtime_infos[i], module))
            return 1u << i;
    return 0;
}

static bool has_significant_time(const struct profile *profile, const interpreter_set *under,
                                 interpreter_set which)
{
    static const double min_share = 0.1;
    vec_each(event, &profile->events) {
        double inside = 0, total = 0;
        for (size_t row = 0; !event_has_waits(profile, event) && row < event->samples.rows; row++) {
            double weight = fabs((double)event->samples.weight[row]);
            total += weight;
            inside += under[event->samples.stack[row]] & which ? weight : 0;
        }
        if (inside > min_share * total)
            return true;
    }
    return false;
}

static bool is_named_jit_code(const struct profile *p, location_id location)
{
    const struct function *function = &p->functions.items[profile_physical_function(p, location)];
    return p->modules.items[function->module].kind == MODULE_JIT &&
           !(function->flags & FUNCTION_UNNAMED);
}

bool notice_interpreters(const struct assessment *a)
{
    const struct profile *p = a->profile;
    /* Other tools may have read the program's frames from the interpreter's memory. */
    const char *format = profile_fact_text(p, FACT_IMPORTED_FROM);
    if (format[0] && strcmp(format, "perf.data") != 0)
        return true;
    SCOPED(free_pointer) interpreter_set *of_module = calloc(p->modules.count, sizeof *of_module);
    if (!of_module)
        return false;
    interpreter_set opaque = 0;
    for (module_id id = 0; id < p->modules.count; id++) {
        of_module[id] = interpreter_of(profile_string(p, p->modules.items[id].name));
        opaque |= of_module[id];
    }
    if (!opaque)
        return true;
    SCOPED(free_pointer) interpreter_set *under = calloc(p->stacks.count, sizeof *under);
    if (!under)
        return false;
    for (stack_id id = 1; id < p->stacks.count; id++) {
        const struct stack *stack = &p->stacks.items[id];
        under[id] = under[stack->caller] | of_module[p->locations.items[stack->location].module];
        if (is_named_jit_code(p, stack->location))
            opaque &= ~under[id];
    }
    for (size_t i = 0; runtime_infos[i]; i++) {
        const struct runtime_info *runtime = runtime_infos[i];
        interpreter_set which = 1u << i;
        if (!(opaque & which) || !has_significant_time(p, under, which))
            continue;
        struct finding f = { 0 };
        APPEND(f.text, "The program's %s functions cannot be seen, only the interpreter's own.",
               runtime->name);
        if (!add_notice(a->quality, runtime->interpreter_notice, f.text,
                        runtime->interpreter_advice))
            return false;
    }
    return true;
}
