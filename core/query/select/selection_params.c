#include "core/query/select/selection_params.h"

#include "core/base/text.h"
#include "core/query/select/call_path.h"
#include "core/query/select/group_key.h"
#include "core/query/select/time_range.h"

#include <errno.h>
#include <string.h>

/* Each is a pass over the whole tree. */
enum { MAX_TRANSFORMS = 64 };
enum { MAX_LABEL_FILTERS = 32, MAX_PROCESS_FILTERS = 64 };

static bool parse_id_range(const char **text, struct id_range *range)
{
    if (!parse_u32(text, &range->first))
        return false;
    range->last = range->first;
    if (**text != '-')
        return true;
    ++*text;
    return parse_u32(text, &range->last) && range->first <= range->last;
}

static bool add_ids(id_ranges *ranges, const char *key, const char *text, struct error *err)
{
    const char *rest = text;
    do {
        struct id_range range;
        if (!parse_id_range(&rest, &range) || (*rest && *rest != ','))
            return error_set(err, EINVAL, "%s takes numbers, as in 7 or 2,4-6, not '%.100s'", key,
                             text);
        if (!vec_push(ranges, range))
            return error_no_memory(err);
    } while (*rest++);
    return true;
}

bool parse_process_id(const char **text, struct process_filter *filter)
{
    if (!parse_u32(text, &filter->pid))
        return false;
    if (**text != '.')
        return true;
    ++*text;
    return parse_u32(text, &filter->reuse) && filter->reuse-- > 0;
}

static bool add_processes(struct selection *selection, enum selector selector, const char *text,
                          struct error *err)
{
    const char *rest = text, *key = selectors[selector].name;
    do {
        struct process_filter filter = { .with_descendants = selector == SELECT_PROCESS_TREE };
        if (!parse_process_id(&rest, &filter) || (*rest && *rest != ','))
            return error_set(err, EINVAL, "%s takes IDs, as in 120 or 120.2,135, not '%.100s'", key,
                             text);
        if (selection->processes.count == MAX_PROCESS_FILTERS)
            return error_set(err, EINVAL, "%s takes at most %d IDs; use pid for more", key,
                             MAX_PROCESS_FILTERS);
        if (!vec_push(&selection->processes, filter))
            return error_no_memory(err);
    } while (*rest++);
    return true;
}

static bool add_names(struct buffer *list, const char *names, struct error *err)
{
    buffer_printf(list, "%s%s", list->size ? "," : "", names);
    return !list->failed || error_no_memory(err);
}

static bool add_label(struct selection *selection, const char *text, struct error *err)
{
    size_t length = strcspn(text, "=");
    if (!length || !text[length])
        return error_set(err, EINVAL, "label takes KEY=VALUE, as in region=eu, not '%.100s'", text);
    if (selection->labels.count == MAX_LABEL_FILTERS)
        return error_set(err, EINVAL, "a query takes at most %d labels; leave some out",
                         MAX_LABEL_FILTERS);
    struct label_filter filter = { strndup(text, length), text + length + 1 };
    if (filter.key && vec_push(&selection->labels, filter))
        return true;
    free(filter.key);
    return error_no_memory(err);
}

static bool add_transform(struct selection *selection, enum selector kind, const char *operand,
                          struct error *err)
{
    if (selection->transforms.count == MAX_TRANSFORMS)
        return error_set(err, EINVAL, "a query takes at most %d transforms; leave some out",
                         MAX_TRANSFORMS);
    selection->no_inline |= kind == SELECT_NO_INLINE;
    return vec_push(&selection->transforms, (struct transform){ kind, operand }) ||
           error_no_memory(err);
}

static bool add_selector(struct selection *selection, enum selector selector, const char *value,
                         struct error *err)
{
    const char *key = selectors[selector].name;
    buffer_printf(&selection->spelling, "%s=%s%c", key, value, '\0');
    if (selection->spelling.failed)
        return error_no_memory(err);
    switch (selector) {
    case SELECT_EVENT:
        selection->event = value;
        return true;
    case SELECT_TIME:
        selection->time = value;
        return true;
    case SELECT_PID:
        return add_ids(&selection->pids, key, value, err);
    case SELECT_PROCESS_ID:
    case SELECT_PROCESS_TREE:
        return add_processes(selection, selector, value, err);
    case SELECT_TID:
        return add_ids(&selection->tids, key, value, err);
    case SELECT_CPU:
        return add_ids(&selection->cpus, key, value, err);
    case SELECT_COMM:
    case SELECT_COMMS:
        return vec_push(&selection->comms, value) || error_no_memory(err);
    case SELECT_LABEL:
        return add_label(selection, value, err);
    case SELECT_DSOS:
        return add_names(&selection->dsos, value, err);
    case SELECT_SYMBOLS:
        return add_names(&selection->symbols, value, err);
    default:
        return add_transform(selection, selector, selectors[selector].placeholder ? value : "",
                             err);
    }
}

bool selection_parse(struct selection *selection, struct params *params, struct error *err)
{
    bool is_given[SELECTOR_COUNT + 1] = { false };
    for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++) {
        const struct selector_spec *spec = &selectors[selector];
        if (spec->placeholder)
            is_given[selector] = params_text(params, spec->name, NULL) != NULL;
        else if (!params_flag(params, spec->name, &is_given[selector], err))
            return false;
    }
    /* Transforms apply in the order given. */
    vec_each(param, &params->given) {
        enum selector selector = selector_find(param->key);
        if (is_given[selector] && param->value[0] &&
            !add_selector(selection, selector, param->value, err))
            return false;
    }
    if (selection->dsos.size &&
        !add_transform(selection, SELECT_DSOS, buffer_text(&selection->dsos), err))
        return false;
    if (selection->symbols.size &&
        !add_transform(selection, SELECT_SYMBOLS, buffer_text(&selection->symbols), err))
        return false;
    return !selection->time || time_range_check(selectors[SELECT_TIME].name, selection->time, err);
}

bool selection_parse_group(struct selection *selection, struct params *params, struct error *err)
{
    const char *text = params_text(params, "group", NULL);
    if (!text)
        return true;
    struct box_filter *group = &selection->group;
    const char *at = strrchr(text, '@');
    size_t prefix = strlen(LABEL_COLUMN_PREFIX), length = at ? (size_t)(at - text) : 0;
    if (starts_with(text, "process@"))
        group->grouping = GROUP_BY_PROCESS;
    else if (starts_with(text, "thread@"))
        group->grouping = GROUP_BY_THREAD;
    else if (starts_with(text, LABEL_COLUMN_PREFIX) && length > prefix &&
             length - prefix < sizeof group->label_key)
        memcpy(group->label_key, text + prefix, length - prefix);
    struct call_path box;
    if ((!group->grouping && !group->label_key[0]) || !at || !call_path_parse(at + 1, &box))
        return error_set(err, EINVAL,
                         "group takes a flamegraph's split, @ and the hash of a box, not '%.100s'",
                         text);
    group->hash = box.hash;
    buffer_printf(&selection->spelling, "group=%s%c", text, '\0');
    return !selection->spelling.failed || error_no_memory(err);
}

bool selection_resolve(struct selection *selection, const struct profile *profile,
                       struct error *err)
{
    struct time_range range;
    if (!selection->time)
        return true;
    if (!time_range_resolve(&range, selectors[SELECT_TIME].name, selection->time, profile, err))
        return false;
    selection->timed = true;
    selection->from = range.from;
    selection->to = range.to;
    return true;
}

bool selection_take_rest(struct selection *selection, const struct profile *profile,
                         struct params *params, struct error *err)
{
    return selection_parse(selection, params, err) && params_refuse_rest(params, err) &&
           selection_resolve(selection, profile, err);
}
