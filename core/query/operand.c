#include "core/query/operand.h"

#include "core/query/call_path.h"
#include "core/query/function_ref.h"

#include <errno.h>
#include <string.h>

enum { HASH_SIGN = '@', MOST_NAMED_STEPS = 256 };

/* What an operand names: a path by its hash, or else a set of functions for each step. */
struct operand {
    struct call_path hashed;
    VEC(bool *) steps;
};

static void operand_free(struct operand *operand)
{
    vec_each(flags, &operand->steps)
        free(*flags);
    vec_free(&operand->steps);
}

static bool add_step(struct operand *operand, bool *flags, struct error *err)
{
    if (!flags || vec_push(&operand->steps, flags))
        return flags != NULL;
    free(flags);
    return error_no_memory(err);
}

static bool *flag_functions_of_module(const struct profile *profile, const char *name,
                                      struct error *err)
{
    SCOPED(free_pointer) bool *named = calloc(profile->modules.count, sizeof *named);
    bool found = false;
    for (size_t id = 0; named && id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        named[id] = strcmp(profile_string(profile, module->name), name) == 0 ||
                    strcmp(profile_string(profile, module->path), name) == 0;
        found |= named[id];
    }
    bool *flags = found ? calloc(profile->functions.count, sizeof *flags) : NULL;
    if (named && !found)
        error_set(err, EINVAL,
                  "this profile has no shared object '%.200s'; give a name as the report lists it",
                  name);
    else if (!flags)
        error_no_memory(err);
    for (size_t id = 0; flags && id < profile->functions.count; id++)
        flags[id] = named[profile->functions.items[id].module];
    return flags;
}

static bool resolve_path(struct operand *operand, const struct profile *profile, const char *text,
                         struct error *err)
{
    if (text[0] == HASH_SIGN)
        return (call_path_parse(text + 1, &operand->hashed) && operand->hashed.steps) ||
               error_set(err, EINVAL,
                         "'%.100s' is no frame's hash; give a path from the root, as in "
                         "_start;main;parse",
                         text);
    SCOPED(free_pointer) char *copy = strdup(text);
    if (!copy)
        return error_no_memory(err);
    for (char *rest = copy; rest;) {
        if (operand->steps.count == MOST_NAMED_STEPS)
            return error_set(err, EINVAL, "a path takes at most %d names; use focus first",
                             MOST_NAMED_STEPS);
        if (!add_step(operand, function_ref_flags(profile, strsep(&rest, ";"), err), err))
            return false;
    }
    return true;
}

static bool resolve(struct operand *operand, const struct profile *profile,
                    struct transform transform, struct error *err)
{
    const struct transform_spec *spec = &transform_specs[transform.kind];
    const char *text = transform.operand;
    bool found = true;
    if (spec->operand == OPERAND_FUNCTION)
        found = add_step(operand, function_ref_flags(profile, text, err), err);
    else if (spec->operand == OPERAND_MODULE)
        found = add_step(operand, flag_functions_of_module(profile, text, err), err);
    else if (spec->operand == OPERAND_PATH)
        found = resolve_path(operand, profile, text, err);
    return found || error_prefix(err, "%s", spec->name);
}

bool operand_check(const struct profile *profile, struct transform transform, struct error *err)
{
    SCOPED(operand_free) struct operand operand = { 0 };
    return resolve(&operand, profile, transform, err);
}

static bool mark_hashed_path(const struct stack_tree *tree, struct call_path path, bool *marks)
{
    SCOPED(free_pointer) uint64_t *hashes = calloc(tree->nodes.count, sizeof *hashes);
    SCOPED(free_pointer) uint64_t *known = calloc(tree->profile->functions.count, sizeof *known);
    for (size_t id = 1; hashes && known && id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        if (node->depth > path.steps)
            continue;
        hashes[id] = call_path_extend(tree->profile, known, hashes[node->parent], node->function);
        marks[id] = node->depth == path.steps && call_path_kept_bits(hashes[id]) == path.hash;
    }
    return hashes && known;
}

static void mark_named_path(const struct stack_tree *tree, const struct operand *path, bool *marks)
{
    const struct call_node *nodes = tree->nodes.items;
    marks[0] = true;
    for (size_t id = 1; id < tree->nodes.count; id++)
        marks[id] = marks[nodes[id].parent] && nodes[id].depth <= path->steps.count &&
                    path->steps.items[nodes[id].depth - 1][nodes[id].function];
    for (size_t id = 0; id < tree->nodes.count; id++)
        marks[id] &= nodes[id].depth == path->steps.count;
}

bool *operand_mark_nodes(const struct stack_tree *tree, struct transform transform,
                         struct error *err)
{
    SCOPED(operand_free) struct operand operand = { 0 };
    if (!resolve(&operand, tree->profile, transform, err))
        return NULL;
    bool *marks = calloc(tree->nodes.count, sizeof *marks);
    if (!marks || (operand.hashed.steps && !mark_hashed_path(tree, operand.hashed, marks))) {
        free(marks);
        error_no_memory(err);
        return NULL;
    }
    if (operand.steps.count && transform.kind == TRANSFORM_SUBTREE)
        mark_named_path(tree, &operand, marks);
    else if (operand.steps.count)
        for (size_t id = 1; id < tree->nodes.count; id++)
            marks[id] = operand.steps.items[0][tree->nodes.items[id].function];
    return marks;
}
