#include "core/query/views/diff/operands.h"

#include "core/query/select/function_ref.h"
#include "core/query/select/name_list.h"
#include "core/query/select/operand.h"
#include "core/query/tree/reshape.h"

#include <errno.h>

/* These append the operand as the side spells it. They return false if the side does not have
 * it. */

static bool add_function(struct buffer *out, const struct matching *matching, int side,
                         const char *ref)
{
    const struct profile *own = matching->profiles[side];
    SCOPED(vec_release) u32_vec found = { 0 };
    struct error absent;
    if (function_ref_find(own, ref, &found, &absent)) {
        buffer_add_text(out, ref);
        return true;
    }
    if (!function_ref_find(matching->profiles[!side], ref, &found, &absent))
        return false;
    vec_each(id, &found) {
        const struct match *match = &matching->matches.items[matching->match_of[!side].items[*id]];
        function_id counterpart = match->function[side];
        if (counterpart == NO_FUNCTION || match->is_pool)
            continue;
        if (found.count == 1 && match->members[side] == 1)
            buffer_add_text(out, function_key(own, counterpart).text);
        else
            buffer_add_text(out, profile_string(own, own->functions.items[counterpart].name));
        return true;
    }
    return false;
}

static uint32_t module_named(const struct profile *profile, const char *name)
{
    for (module_id id = 0; id < profile->modules.count; id++)
        if (strcmp(profile_string(profile, profile->modules.items[id].name), name) == 0 ||
            strcmp(profile_string(profile, profile->modules.items[id].path), name) == 0)
            return id;
    return MAP_ABSENT;
}

static bool add_module(struct buffer *out, const struct matching *matching, int side,
                       const char *name)
{
    const struct profile *own = matching->profiles[side];
    if (module_named(own, name) != MAP_ABSENT) {
        buffer_add_text(out, name);
        return true;
    }
    uint32_t other = module_named(matching->profiles[!side], name);
    for (module_id id = 0; other != MAP_ABSENT && id < own->modules.count; id++) {
        if (matching->module_group_of[side].items[id] ==
            matching->module_group_of[!side].items[other]) {
            buffer_add_text(out, profile_string(own, own->modules.items[id].name));
            return true;
        }
    }
    return false;
}

static bool add_path(struct buffer *out, const struct matching *matching, int side,
                     const char *path)
{
    SCOPED(free_pointer) char *copy = strdup(path);
    out->failed |= !copy;
    for (char *rest = copy; rest;) {
        if (!add_function(out, matching, side, strsep(&rest, ";")))
            return false;
        buffer_add_text(out, rest ? ";" : "");
    }
    return true;
}

/* A path's hash is valid only in the build that it came from, so it is converted to a list of
 * function keys. Leaves `path` empty if the side does not have the path after the transforms so
 * far. */
static bool resolve_path_hash(struct buffer *path, const struct side *side,
                              struct transform transform, struct error *err)
{
    SCOPED(stack_tree_free) struct stack_tree tree = { side->profile, CALLS_BY_FUNCTION };
    SCOPED(vec_release) u32_vec rows = { 0 };
    SCOPED(vec_release) u32_vec steps = { 0 };
    const struct selection everything = { side->selection.event };
    const struct event *event = selection_event(&everything, side->profile, err);
    if (!event ||
        !(selection_rows_untransformed(&everything, side->profile, event, &rows) ||
          error_no_memory(err)) ||
        !reshape_rows(&tree, &event->samples, &rows, &side->selection.transforms, err))
        return false;
    SCOPED(free_pointer) bool *marks = reshape_mark_nodes(&tree, transform, err);
    if (!marks)
        return false;
    uint32_t node = (uint32_t)tree.nodes.count - 1;
    while (node && !marks[node])
        node--;
    struct call_path hashed = { 0 };
    bool is_path = call_path_parse(transform.operand + 1, &hashed);
    for (; is_path && node && steps.count < hashed.steps; node = tree.nodes.items[node].parent)
        if (!vec_push(&steps, tree.nodes.items[node].function))
            return error_no_memory(err);
    while (steps.count--)
        buffer_printf(path, "%s%s", function_key(side->profile, steps.items[steps.count]).text,
                      steps.count ? ";" : "");
    return !path->failed || error_no_memory(err);
}

static bool keeps_only_operand(enum selector kind)
{
    return selectors[kind].class == FILTERS_LEAVES || kind == SELECT_FOCUS ||
           kind == SELECT_FOCUS_CALLERS || selectors[kind].operand == OPERAND_PATH ||
           kind == SELECT_DSO;
}

/* Leaves out the names that the side lacks. */
static bool add_list(struct buffer *out, const struct matching *matching, int side,
                     struct transform transform)
{
    bool has_any = false;
    for (const char *list = transform.operand; *list; list += *list == ',') {
        SCOPED(free_pointer) char *name = strndup(list, name_list_first(list));
        out->failed |= !name;
        if (!name)
            return true;
        if (selectors[transform.kind].operand == OPERAND_MODULE)
            has_any |= add_module(out, matching, side, name);
        else
            has_any |= add_function(out, matching, side, name);
        buffer_add_text(out, ",");
        list += strlen(name);
    }
    return has_any;
}

static bool add_operand(struct buffer *out, const struct matching *matching, int side,
                        struct transform transform)
{
    if (selectors[transform.kind].class == FILTERS_LEAVES)
        return add_list(out, matching, side, transform);
    switch (selectors[transform.kind].operand) {
    case OPERAND_FUNCTION:
        return add_function(out, matching, side, transform.operand);
    case OPERAND_MODULE:
        return add_module(out, matching, side, transform.operand);
    case OPERAND_PATH:
        return add_path(out, matching, side, transform.operand);
    default:
        return true;
    }
}

static bool translate(struct side sides[SIDES], const struct matching *matching,
                      struct transform transform, struct error *err)
{
    SCOPED(buffer_free) struct buffer path = { 0 };
    bool is_hashed =
        selectors[transform.kind].operand == OPERAND_PATH && transform.operand[0] == '@';
    for (int side = NEW; is_hashed && !path.size && side >= BASE; side--)
        if (!resolve_path_hash(&path, &sides[side], transform, err))
            return false;
    if (path.size)
        transform.operand = buffer_text(&path);
    int lacking = 0, last_lacking = BASE;
    for (int index = 0; index < SIDES; index++) {
        struct side *side = &sides[index];
        SCOPED(buffer_free) struct buffer operand = { 0 };
        if (!add_operand(&operand, matching, index, transform)) {
            lacking++;
            last_lacking = index;
            continue;
        }
        const char *text = buffer_text(&operand);
        uint32_t id = interner_add(&side->operands, text, strlen(text));
        if (operand.failed || id == MAP_ABSENT ||
            !vec_push(&side->selection.transforms,
                      (struct transform){ transform.kind, side->operands.entries.items[id].bytes }))
            return error_no_memory(err);
    }
    const char *name = selectors[transform.kind].name;
    if (lacking == SIDES)
        return error_set(err, EINVAL,
                         "%s: neither side has '%.200s'; use a full name, as the report lists it",
                         name, transform.operand);
    if (!lacking || !keeps_only_operand(transform.kind))
        return true;
    return error_set(err, EINVAL,
                     "%s: only the %s has '%.200s', so there is nothing to compare it with; leave "
                     "that out",
                     name, last_lacking == BASE ? "new side" : "base", transform.operand);
}

bool translate_transforms(struct side *sides, const struct matching *matching, struct error *err)
{
    if (sides[BASE].profile == sides[NEW].profile)
        return true;
    SCOPED(vec_release) transform_list given = sides[NEW].selection.transforms;
    sides[NEW].selection.transforms = (transform_list){ 0 };
    sides[BASE].selection.transforms.count = 0;
    vec_each(transform, &given)
        if (!translate(sides, matching, *transform, err))
            return false;
    return true;
}
