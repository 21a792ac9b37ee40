#include "core/query/select/selection.h"

#include "core/base/suggest.h"
#include "core/base/text.h"
#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/profile/process_tree.h"
#include "core/profile/runs.h"
#include "core/query/select/call_path.h"
#include "core/query/select/group_key.h"
#include "core/query/select/name_list.h"
#include "core/query/select/operand.h"
#include "core/query/states/wall_events.h"

#include <errno.h>
#include <string.h>

void selection_free(struct selection *selection)
{
    vec_free(&selection->pids);
    vec_free(&selection->processes);
    vec_free(&selection->tids);
    vec_free(&selection->cpus);
    vec_free(&selection->comms);
    vec_each(filter, &selection->labels)
        free(filter->key);
    vec_free(&selection->labels);
    vec_free(&selection->transforms);
    buffer_free(&selection->dsos);
    buffer_free(&selection->symbols);
    buffer_free(&selection->spelling);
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
           error_set(err, EINVAL, "this event's samples have no %s, so leave out %s", what,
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

bool selection_filters_threads(const struct selection *selection)
{
    return selection->pids.count || selection->processes.count || selection->tids.count ||
           selection->comms.count || selection->group.grouping;
}

bool selection_filters_labels(const struct selection *selection)
{
    return selection->labels.count || selection->group.label_key[0];
}

bool require_label_key(const struct profile *profile, const char *key, struct error *err)
{
    if (profile_has_label_key(profile, key))
        return true;
    struct nearest_names nearest = { key };
    for (size_t id = 1; id < profile->labels.count; id++)
        if (id == 1 || profile->labels.items[id].key != profile->labels.items[id - 1].key)
            nearest_names_offer(&nearest, profile_string(profile, profile->labels.items[id].key));
    error_set(err, EINVAL, "no sample of this profile has the label '%.100s'", key);
    if (!nearest_names_append(&nearest, "", err))
        error_append(err, "; `hearth info` lists its labels");
    return false;
}

const struct event *selection_event(const struct selection *selection,
                                    const struct profile *profile, struct error *err)
{
    const struct event *event = find_event(profile, selection->event, err);
    bool usable = event &&
                  (!selection->timed || event_require(event, SAMPLE_TIME, "the time range", err)) &&
                  (!selection->cpus.count || event_require(event, SAMPLE_CPU, "cpu", err)) &&
                  (!selection_filters_threads(selection) ||
                   event_require(event, SAMPLE_THREAD, "pid, tid and comm", err));
    if (event && !usable && profile->events.count > 1)
        error_append(err, ", or choose an event other than %.100s",
                     profile_string(profile, event->name));
    if (usable && selection->timed && heap_peak_is_fixed(profile, event))
        usable =
            error_set(err, EINVAL,
                      "this profile is a part of a larger one, and lacks the allocations to find "
                      "the peak of another time range; leave the range out, or use the original");
    vec_each(filter, &selection->labels)
        usable = usable && (!filter->value[0] || require_label_key(profile, filter->key, err));
    vec_each(transform, &selection->transforms)
        usable = usable && operand_check(profile, *transform, err);
    return usable ? event : NULL;
}

bool selection_judges_samples(const struct selection *selection)
{
    return selection_filters_labels(selection) || transforms_drop_samples(&selection->transforms);
}

bool selection_keeps_unsampled_processes(const struct selection *selection)
{
    return !selection_judges_samples(selection) && !selection->tids.count &&
           !selection->comms.count && !selection->cpus.count && !selection->group.grouping;
}

bool selection_allows_id(const id_ranges *ranges, uint32_t id)
{
    vec_each(range, ranges)
        if (id >= range->first && id <= range->last)
            return true;
    return ranges->count == 0;
}

bool selection_allows_run(const struct selection *selection, uint32_t number)
{
    bool is_filtered = false;
    vec_each(filter, &selection->labels) {
        if (strcmp(filter->key, RUN_LABEL) != 0)
            continue;
        if (strcmp(filter->value, decimal_text(number, 0).text) == 0)
            return true;
        is_filtered = true;
    }
    return !is_filtered;
}

bool selection_allows_process(const struct selection *selection, const struct profile *profile,
                              process_id row)
{
    uint32_t node = process_image_of(profile, row)->node;
    bool is_named = selection->processes.count == 0;
    vec_each(filter, &selection->processes) {
        uint32_t named = process_tree_find(profile, filter->pid, filter->reuse);
        if (named && filter->with_descendants)
            is_named |=
                node >= named && node < profile->process_tree.nodes.items[named].subtree_end;
        else if (named)
            is_named |= node == named;
    }
    return is_named && selection_allows_id(&selection->pids, profile->processes.items[row].pid);
}

static bool is_in_group(const struct box_filter *group, const struct profile *profile,
                        const struct thread *thread)
{
    thread_id id = (thread_id)(thread - profile->threads.items);
    struct group_key key = group_key_of(profile, group->grouping, id, 0);
    return call_path_kept_bits(hash_of_task_group(profile, &key)) == group->hash;
}

bool selection_allows_thread(const struct selection *selection, const struct profile *profile,
                             const struct thread *thread)
{
    bool named = selection->comms.count == 0;
    vec_each(list, &selection->comms)
        named = named || name_list_has(*list, profile_string(profile, thread->name));
    return named && selection_allows_id(&selection->tids, thread->tid) &&
           selection_allows_process(selection, profile, thread->process) &&
           (!selection->group.grouping || is_in_group(&selection->group, profile, thread));
}

static bool allows_labels(const struct selection *selection, const struct profile *profile,
                          label_set_id set, struct buffer *scratch)
{
    if (selection->group.label_key[0]) {
        scratch->size = 0;
        labels_add_values(scratch, profile, set, selection->group.label_key);
        if (call_path_kept_bits(hash_of_label_group(buffer_text(scratch))) != selection->group.hash)
            return false;
    }
    vec_each(required, &selection->labels) {
        bool matches = false;
        vec_each(filter, &selection->labels)
            matches = matches || (strcmp(filter->key, required->key) == 0 &&
                                  labels_match(profile, set, filter->key, filter->value));
        if (!matches)
            return false;
    }
    return true;
}

static bool keep_rows_with_labels(const struct selection *selection, const struct profile *profile,
                                  const struct samples *samples, u32_vec *rows)
{
    enum { UNTRIED, ALLOWED, REJECTED };
    SCOPED(free_pointer) uint8_t *by_set = calloc(profile->labels.count + 1, sizeof *by_set);
    if (!by_set)
        return false;
    SCOPED(buffer_free) struct buffer scratch = { 0 };
    size_t kept = 0;
    vec_each(row, rows) {
        label_set_id set = samples_labels_at(samples, *row);
        if (by_set[set] == UNTRIED)
            by_set[set] = allows_labels(selection, profile, set, &scratch) ? ALLOWED : REJECTED;
        if (by_set[set] == ALLOWED)
            rows->items[kept++] = *row;
    }
    rows->count = kept;
    return !scratch.failed;
}

bool selection_rows_untransformed(const struct selection *selection, const struct profile *profile,
                                  const struct event *event, u32_vec *rows)
{
    const struct samples *s = &event->samples;
    SCOPED(free_pointer) bool *allowed = calloc(profile->threads.count, sizeof *allowed);
    if (!allowed || !vec_reserve(rows, rows->count + s->rows))
        return false;
    bool by_thread = selection_filters_threads(selection);
    for (size_t id = 0; by_thread && id < profile->threads.count; id++)
        allowed[id] = selection_allows_thread(selection, profile, &profile->threads.items[id]);
    for (uint32_t row = 0; row < s->rows; row++) {
        if (selection->timed && !selection_allows_time(selection, s->time[row]))
            continue;
        if (by_thread && !allowed[s->thread[row]])
            continue;
        if (!selection->cpus.count ||
            (s->cpu[row] != NO_CPU && selection_allows_id(&selection->cpus, s->cpu[row])))
            rows->items[rows->count++] = row;
    }
    return !selection_filters_labels(selection) ||
           keep_rows_with_labels(selection, profile, s, rows);
}

bool event_has_callers(const struct profile *profile, const struct event *event)
{
    for (size_t row = 0; row < event->samples.rows; row++)
        if (profile->stacks.items[event->samples.stack[row]].caller)
            return true;
    return false;
}
