#include "core/query/tree/interpreter_frames.h"

#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <string.h>

/* The sets have a bit for each row of runtime_infos. */
struct frame_class {
    uint32_t script_of, interpreter_of;
    bool only_starts; /* it may be hidden above the outermost script function */
};

struct module_class {
    uint32_t runtimes;
    const struct runtime_info *runtime; /* the first of them */
    bool only_starts;
};

static bool is_script_marker(const struct profile *profile, const struct function *function)
{
    return profile->modules.items[function->module].kind == MODULE_MARKER &&
           strcmp(profile_string(profile, function->linkage_name), UNREAD_SCRIPT_NAME) == 0;
}

static bool is_script(const struct profile *profile, const struct function *function)
{
    return function->flags & FUNCTION_SCRIPT || is_script_marker(profile, function);
}

bool profile_has_script_functions(const struct profile *profile)
{
    vec_each(function, &profile->functions)
        if (is_script(profile, function))
            return true;
    return false;
}

bool location_is_script(const struct profile *profile, location_id location)
{
    return is_script(profile,
                     &profile->functions.items[profile_physical_function(profile, location)]);
}

static bool is_c_library(const char *name)
{
    static const char *const prefixes[] = { "libc.so", "libc-", "libpthread", "ld-musl", NULL };
    return starts_with_any(name, prefixes);
}

static struct module_class classify_module(const char *name)
{
    struct module_class class = { .only_starts = is_c_library(name) };
    for (size_t i = 0; runtime_infos[i]; i++) {
        const struct runtime_info *runtime = runtime_infos[i];
        if (!runtime->frame_role)
            continue;
        if (runtime_has_module(runtime, name)) {
            class.runtimes |= 1u << i;
            class.runtime = class.runtime ? class.runtime : runtime;
        }
        class.only_starts |= class.runtimes || (runtime->is_launcher && runtime->is_launcher(name));
    }
    return class;
}

static struct frame_class classify_function(const struct profile *profile,
                                            const struct function *function,
                                            const struct module_class *module)
{
    if (is_script(profile, function))
        return (struct frame_class){ .script_of = module->runtimes ? module->runtimes : ~0u };
    const char *name =
        function->flags & FUNCTION_UNNAMED ? NULL : profile_string(profile, function->plain_name);
    bool is_interpreter = module->runtime && module->runtime->frame_role(name) == FRAME_INTERPRETER;
    return (struct frame_class){ .interpreter_of = is_interpreter ? module->runtimes : 0,
                                 .only_starts = module->only_starts };
}

/* Returns an array by function, or NULL if memory runs out. */
static struct frame_class *classify_functions(const struct profile *profile)
{
    SCOPED(free_pointer)
    struct module_class *modules = calloc(profile->modules.count, sizeof *modules);
    struct frame_class *classes =
        modules ? calloc(profile->functions.count, sizeof *classes) : NULL;
    if (!classes)
        return NULL;
    for (module_id id = 1; id < profile->modules.count; id++)
        modules[id] = classify_module(profile_string(profile, profile->modules.items[id].name));
    for (function_id id = 1; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        classes[id] = classify_function(profile, function, &modules[function->module]);
    }
    return classes;
}

bool shown_stacks_build(struct shown_stacks *shown, const struct profile *profile)
{
    if (!profile_has_script_functions(profile))
        return true;
    size_t count = profile->stacks.count;
    SCOPED(free_pointer) struct frame_class *classes = classify_functions(profile);
    SCOPED(free_pointer) struct {
        uint32_t runtimes; /* whose scripts are in the stack */
        stack_id host;     /* until there is one: the last frame that does more than start it */
    } *above = calloc(count, sizeof *above);
    shown->caller = calloc(count, sizeof *shown->caller);
    shown->leaf = calloc(count, sizeof *shown->leaf);
    if (!classes || !above || !shown->caller || !shown->leaf)
        return false;
    for (stack_id id = 1; id < count; id++) {
        struct stack stack = profile->stacks.items[id];
        struct frame_class class = classes[profile_physical_function(profile, stack.location)];
        above[id] = above[stack.caller];
        bool is_outermost_script = class.script_of && !above[id].runtimes;
        shown->caller[id] = is_outermost_script ? above[id].host : shown->leaf[stack.caller];
        shown->leaf[id] = class.interpreter_of & above[id].runtimes ? shown->caller[id] : id;
        above[id].runtimes |= class.script_of;
        if (!class.only_starts)
            above[id].host = id;
    }
    return true;
}

void shown_stacks_free(struct shown_stacks *shown)
{
    free(shown->caller);
    free(shown->leaf);
}
