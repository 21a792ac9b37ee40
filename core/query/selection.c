#include "core/query/selection.h"

#include "core/query/name_list.h"
#include "core/query/operand.h"
#include "core/query/reshape.h"
#include "core/query/wall_events.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static const double LATEST_SECOND = 9e9; /* its nanoseconds fit in 63 bits */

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

static bool parse_ids(struct params *params, const char *key, id_ranges *ranges, struct error *err)
{
    for (const char *text; (text = params_next(params, key));) {
        const char *rest = text;
        do {
            struct id_range range;
            if (!parse_id_range(&rest, &range) || (*rest && *rest != ','))
                return error_set(err, EINVAL, "%s takes numbers, as in 7 or 2,4-6, not '%.100s'",
                                 key, text);
            if (!vec_push(ranges, range))
                return error_no_memory(err);
        } while (*rest++);
    }
    return true;
}

bool selection_parse(struct selection *selection, struct params *params, struct error *err)
{
    double seconds[2] = { 0, 0 };
    selection->event = params_text(params, "event", NULL);
    if (!params_range(params, "time", LATEST_SECOND, "in seconds from the start, as in 1.5,3",
                      seconds, err))
        return false;
    selection->timed = seconds[1] > 0;
    selection->from = llround(seconds[0] * 1e9);
    selection->to = llround(seconds[1] * 1e9);
    for (const char *name; (name = params_next(params, "comm"));)
        if (!vec_push(&selection->comms, name))
            return error_no_memory(err);
    if (!parse_ids(params, "pid", &selection->pids, err) ||
        !parse_ids(params, "tid", &selection->tids, err) ||
        !parse_ids(params, "cpu", &selection->cpus, err) ||
        !transforms_parse(&selection->transforms, params, err))
        return false;
    vec_each(transform, &selection->transforms)
        selection->no_inline |= transform->kind == TRANSFORM_NO_INLINE;
    return true;
}

void selection_free(struct selection *selection)
{
    vec_free(&selection->pids);
    vec_free(&selection->tids);
    vec_free(&selection->cpus);
    vec_free(&selection->comms);
    vec_free(&selection->transforms);
}

bool event_total(const struct profile *profile, const struct event *event, struct amount *total,
                 struct error *err)
{
    const struct samples *samples = &event->samples;
    int64_t gains = 0, losses = 0, count = 0;
    bool overflow = samples->rows > INT32_MAX;
    for (size_t row = 0; row < samples->rows && !overflow; row++) {
        int64_t weight = samples->weight[row];
        overflow = weight < 0 ? __builtin_add_overflow(losses, weight, &losses)
                              : __builtin_add_overflow(gains, weight, &gains);
        count += samples_count_at(samples, row);
    }
    *total = (struct amount){ overflow ? 0 : gains + losses, count };
    return !overflow || error_set(err, ERANGE,
                                  "the weights of %.100s add up to more than 63 bits hold, so no "
                                  "share would be right; record the profile again",
                                  profile_string(profile, event->name));
}

bool event_require(const struct event *event, enum sample_column column, const char *purpose,
                   struct error *err)
{
    const char *what = column == SAMPLE_TIME ? "times" : column == SAMPLE_CPU ? "CPUs" : "threads";
    return (event->columns & column) ||
           error_set(err, EINVAL, "this profile's samples have no %s, so leave out %s", what,
                     purpose);
}

static const struct event *find_event(const struct profile *profile, const char *name,
                                      struct error *err)
{
    if (!name && profile->events.count)
        return default_event(profile);
    vec_each(event, &profile->events)
        if (name && strcmp(profile_string(profile, event->name), name) == 0)
            return event;
    error_set(err, EINVAL, "this profile has no event '%.100s'; it has", name ? name : "");
    vec_each(event, &profile->events)
        error_append(err, "%s %s", event == profile->events.items ? "" : ",",
                     profile_string(profile, event->name));
    return NULL;
}

static bool filters_threads(const struct selection *selection)
{
    return selection->pids.count || selection->tids.count || selection->comms.count;
}

const struct event *selection_event(const struct selection *selection,
                                    const struct profile *profile, struct error *err)
{
    const struct event *event = find_event(profile, selection->event, err);
    bool usable = event &&
                  (!selection->timed || event_require(event, SAMPLE_TIME, "the time range", err)) &&
                  (!selection->cpus.count || event_require(event, SAMPLE_CPU, "cpu", err)) &&
                  (!filters_threads(selection) ||
                   event_require(event, SAMPLE_THREAD, "pid, tid and comm", err));
    vec_each(transform, &selection->transforms)
        usable = usable && operand_check(profile, *transform, err);
    return usable ? event : NULL;
}

bool selection_allows_id(const id_ranges *ranges, uint32_t id)
{
    vec_each(range, ranges)
        if (id >= range->first && id <= range->last)
            return true;
    return ranges->count == 0;
}

bool selection_allows_thread(const struct selection *selection, const struct profile *profile,
                             const struct thread *thread)
{
    bool named = selection->comms.count == 0;
    vec_each(list, &selection->comms)
        named = named || name_list_has(*list, profile_string(profile, thread->name));
    return named && selection_allows_id(&selection->tids, thread->tid) &&
           selection_allows_id(&selection->pids, profile->processes.items[thread->process].pid);
}

bool selection_rows_untransformed(const struct selection *selection, const struct profile *profile,
                                  const struct event *event, u32_vec *rows)
{
    const struct samples *s = &event->samples;
    SCOPED(free_pointer) bool *allowed = calloc(profile->threads.count, sizeof *allowed);
    if (!allowed || !vec_reserve(rows, rows->count + s->rows))
        return false;
    bool by_thread = filters_threads(selection);
    for (size_t id = 0; by_thread && id < profile->threads.count; id++)
        allowed[id] = selection_allows_thread(selection, profile, &profile->threads.items[id]);
    for (uint32_t row = 0; row < s->rows; row++) {
        if (selection->timed && !selection_allows_time(selection, s->time[row]))
            continue;
        if (by_thread && !allowed[s->thread[row]])
            continue;
        if (!selection->cpus.count || selection_allows_id(&selection->cpus, s->cpu[row]))
            rows->items[rows->count++] = row;
    }
    return true;
}

bool selection_rows(const struct selection *selection, const struct profile *profile,
                    const struct event *event, u32_vec *rows)
{
    SCOPED(stack_tree_free) struct stack_tree stacks = { profile, CALLS_BY_FUNCTION };
    struct error only_memory; /* since selection_event has checked the operands */
    return selection_rows_untransformed(selection, profile, event, rows) &&
           (!transforms_drop_samples(&selection->transforms) ||
            reshape_rows(&stacks, &event->samples, rows, &selection->transforms, &only_memory));
}
