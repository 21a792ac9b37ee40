#include "core/query/select/operand.h"

#include "core/base/suggest.h"
#include "core/query/select/function_ref.h"
#include "core/query/select/name_list.h"

#include <errno.h>
#include <string.h>

enum { HASH_SIGN = '@', MAX_NAMED_STEPS = 256, MAX_LISTED_NAMES = 256 };

struct resolver {
    const struct profile *profile;
    enum operand_kind kind;
    bool is_optional;
    struct operand *operand;
};

void operand_free(struct operand *operand)
{
    vec_each(flags, &operand->steps)
        free(*flags);
    vec_free(&operand->steps);
}

static bool flag_module(bool *flags, const struct profile *profile, const char *name,
                        struct error *err)
{
    SCOPED(free_pointer) bool *is_named = calloc(profile->modules.count, sizeof *is_named);
    if (!is_named)
        return error_no_memory(err);
    bool found = false;
    for (size_t id = 0; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        is_named[id] = strcmp(profile_string(profile, module->name), name) == 0 ||
                       strcmp(profile_string(profile, module->path), name) == 0;
        found |= is_named[id];
    }
    for (size_t id = 0; found && id < profile->functions.count; id++)
        flags[id] |= is_named[profile->functions.items[id].module];
    if (found)
        return true;
    struct nearest_names nearest = { name };
    vec_each(module, &profile->modules)
        nearest_names_offer(&nearest, profile_string(profile, module->name));
    error_set(err, EINVAL, "this profile has no shared object '%.200s'", name);
    if (!nearest_names_append(&nearest, "", err))
        error_append(err, "; give a name as the report lists it");
    return false;
}

static bool flag_function(bool *flags, const struct profile *profile, const char *ref,
                          struct error *err)
{
    SCOPED(vec_release) u32_vec functions = { 0 };
    if (!function_ref_find(profile, ref, &functions, err))
        return false;
    vec_each(id, &functions)
        flags[*id] = true;
    return true;
}

/* Returns the new step's flags, or NULL. */
static bool *begin_step(struct resolver *r, struct error *err)
{
    bool *flags = calloc(r->profile->functions.count, sizeof *flags);
    if (flags && vec_push(&r->operand->steps, flags))
        return flags;
    free(flags);
    error_no_memory(err);
    return NULL;
}

static bool flag_name(struct resolver *r, bool *flags, const char *start, size_t length,
                      struct error *err)
{
    SCOPED(free_pointer) char *name = strndup(start, length);
    if (!name)
        return error_no_memory(err);
    struct error failure = { 0 };
    bool found = r->kind == OPERAND_MODULE ? flag_module(flags, r->profile, name, &failure)
                                           : flag_function(flags, r->profile, name, &failure);
    if (found || (r->is_optional && failure.code == EINVAL))
        return true;
    if (r->kind != OPERAND_MODULE && failure.code == EINVAL)
        return function_ref_reject(r->profile, name, err);
    *err = failure;
    return false;
}

static bool add_step(struct resolver *r, const char *start, size_t length, struct error *err)
{
    bool *flags = begin_step(r, err);
    return flags && flag_name(r, flags, start, length, err);
}

static bool resolve_path(struct resolver *r, const char *text, struct error *err)
{
    if (text[0] == HASH_SIGN)
        return (call_path_parse(text + 1, &r->operand->hashed) && r->operand->hashed.steps) ||
               error_set(err, EINVAL,
                         "'%.100s' is no frame's hash; give a path from the root, as in "
                         "_start;main;parse",
                         text);
    do {
        size_t length = strcspn(text, ";");
        if (r->operand->steps.count == MAX_NAMED_STEPS)
            return error_set(err, EINVAL, "a path takes at most %d names; use focus first",
                             MAX_NAMED_STEPS);
        if (!add_step(r, text, length, err))
            return false;
        text += length;
    } while (*text++);
    return true;
}

static bool resolve_list(struct resolver *r, const char *list, struct error *err)
{
    bool *flags = begin_step(r, err);
    if (!flags)
        return false;
    for (size_t count = 0; *list; list += *list == ',') {
        size_t length = name_list_first(list);
        if (++count > MAX_LISTED_NAMES)
            return error_set(err, EINVAL, "a list takes at most %d names", MAX_LISTED_NAMES);
        if (length && !flag_name(r, flags, list, length, err))
            return false;
        list += length;
    }
    return true;
}

bool operand_resolve(struct operand *operand, const struct profile *profile,
                     struct transform transform, struct error *err)
{
    const struct selector_spec *spec = &selectors[transform.kind];
    const char *text = transform.operand;
    struct resolver r = { .profile = profile,
                          .kind = spec->operand,
                          .is_optional = transform.is_optional,
                          .operand = operand };
    bool found = true;
    if (spec->class == FILTERS_LEAVES)
        found = resolve_list(&r, text, err);
    else if (spec->operand == OPERAND_PATH)
        found = resolve_path(&r, text, err);
    else if (spec->operand != OPERAND_NONE)
        found = add_step(&r, text, strlen(text), err);
    return found || error_prefix(err, "%s", spec->name);
}

bool operand_check(const struct profile *profile, struct transform transform, struct error *err)
{
    SCOPED(operand_free) struct operand operand = { 0 };
    return operand_resolve(&operand, profile, transform, err);
}
