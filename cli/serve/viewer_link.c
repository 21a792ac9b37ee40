#include "cli/serve/viewer_link.h"

#include "cli/base/url_text.h"
#include "core/base/text.h"
#include "core/profile/process_tree.h"
#include "core/query/select/time_range.h"

static void add_ids(struct buffer *query, enum selector selector, const id_ranges *ranges)
{
    vec_each(range, ranges) {
        if (range == ranges->items)
            buffer_printf(query, "&%s=%u", selectors[selector].name, range->first);
        else
            buffer_printf(query, ",%u", range->first);
        if (range->last != range->first)
            buffer_printf(query, "-%u", range->last);
    }
}

/* The viewer has them in one list, as in focus:parse,no-inline. */
static void add_transform_to_list(struct buffer *list, struct transform transform)
{
    buffer_printf(list, "%s%s%s", list->size ? "," : "", selectors[transform.kind].name,
                  transform.operand[0] ? ":" : "");
    for (const char *at = transform.operand; *at; at++) {
        if (*at == '%' || *at == ',')
            buffer_printf(list, "%%%02X", *at);
        else
            buffer_add(list, at, 1);
    }
}

void link_add_text(struct buffer *query, const char *key, const char *text)
{
    if (!text || !text[0])
        return;
    buffer_printf(query, "&%s=", key);
    add_url_escaped(query, text);
}

static void add_processes(struct buffer *query, enum selector key,
                          const struct selection *selection)
{
    SCOPED(buffer_free) struct buffer ids = { 0 };
    vec_each(filter, &selection->processes)
        if (filter->with_descendants == (key == SELECT_PROCESS_TREE))
            buffer_printf(&ids, "%s%s", ids.size ? "," : "",
                          process_id_text(filter->pid, filter->reuse).text);
    link_add_text(query, selectors[key].name, buffer_text(&ids));
    query->failed |= ids.failed;
}

void link_add_selection(struct buffer *query, const struct selection *selection)
{
    SCOPED(buffer_free) struct buffer comms = { 0 };
    SCOPED(buffer_free) struct buffer transforms = { 0 };
    vec_each(names, &selection->comms)
        buffer_printf(&comms, "%s%s", comms.size ? "," : "", *names);
    vec_each(transform, &selection->transforms)
        add_transform_to_list(&transforms, *transform);
    link_add_text(query, selectors[SELECT_EVENT].name, selection->event);
    add_ids(query, SELECT_PID, &selection->pids);
    add_processes(query, SELECT_PROCESS_ID, selection);
    add_processes(query, SELECT_PROCESS_TREE, selection);
    add_ids(query, SELECT_TID, &selection->tids);
    add_ids(query, SELECT_CPU, &selection->cpus);
    link_add_text(query, selectors[SELECT_COMM].name, buffer_text(&comms));
    vec_each(filter, &selection->labels) {
        link_add_text(query, selectors[SELECT_LABEL].name, filter->key);
        buffer_add_text(query, "=");
        add_url_escaped(query, filter->value);
    }
    link_add_text(query, "transforms", buffer_text(&transforms));
    query->failed |= comms.failed || transforms.failed;
}

void link_add_time(struct buffer *query, const char *key, const struct selection *selection)
{
    if (selection->timed)
        buffer_printf(query, "&%s=%s,%s", key, decimal_text(selection->from, 9).text,
                      selection->to < TIME_RANGE_OPEN_END ? decimal_text(selection->to, 9).text
                                                          : "");
}
