/* Debug symbols name only the interpreter, so the remedy for unnamed code alone would mislead. */
#include "core/base/text.h"
#include "core/query/params.h"
#include "core/query/summary/assessment.h"
#include "core/query/wall_events.h"

#include <math.h>

/* As in python3.11, libpython3.8.so.1.0 or python2.7. */
static bool is_old_python(const char *module)
{
    enum { FIRST_WITH_TRAMPOLINES = 12 };
    const char *after_lib = after_prefix(module, "lib");
    const char *name = after_lib ? after_lib : module;
    const char *minor = after_prefix(name, "python3.");
    uint32_t version;
    return after_prefix(name, "python2.") ||
           (minor && parse_u32(&minor, &version) && version < FIRST_WITH_TRAMPOLINES);
}

static bool has_much_under(const struct profile *profile, const bool *under)
{
    static const double least_share = 0.1;
    vec_each(event, &profile->events) {
        double inside = 0, total = 0;
        for (size_t row = 0; !event_has_waits(profile, event) && row < event->samples.rows; row++) {
            double weight = fabs((double)event->samples.weight[row]);
            total += weight;
            inside += under[event->samples.stack[row]] ? weight : 0;
        }
        if (inside > least_share * total)
            return true;
    }
    return false;
}

bool notice_old_python(const struct assessment *a)
{
    const struct profile *p = a->profile;
    /* Another tool may have read Python's frames from its memory. */
    if (profile_fact_text(p, FACT_IMPORTED_FROM)[0])
        return true;
    SCOPED(free_pointer) bool *is_old = calloc(p->modules.count, sizeof *is_old);
    if (!is_old)
        return false;
    bool has_any = false;
    for (module_id id = 0; id < p->modules.count; id++) {
        is_old[id] = is_old_python(profile_string(p, p->modules.items[id].name));
        has_any |= is_old[id];
    }
    if (!has_any)
        return true;
    SCOPED(free_pointer) bool *under = calloc(p->stacks.count, sizeof *under);
    if (!under)
        return false;
    for (stack_id id = 1; id < p->stacks.count; id++) {
        const struct stack *stack = &p->stacks.items[id];
        under[id] = under[stack->caller] || is_old[p->locations.items[stack->location].module];
    }
    return !has_much_under(p, under) ||
           add_notice(a->quality, "old_python",
                      "Python before 3.12 cannot name its functions, so only its interpreter is "
                      "shown.",
                      "Run the program with Python 3.12 or later.");
}
