/* Chooses an input's rows by time and labels, and adds each to the result's row for it. */
#include "core/history/sum/parts.h"
#include "core/profile/labels.h"
#include "core/profile/losses.h"
#include "core/query/select/function_ref.h"
#include "core/query/select/spans.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* What becomes of the rows that have one label set. */
struct labeling {
    label_set_id set;
    uint32_t snapshot;
    int64_t untimed_weight; /* which is spread over the bins once, at the end */
    bool is_judged, is_kept, is_copied;
};

struct group {
    uint32_t family, snapshot;
    label_set_id labels;
    thread_id thread;
};

/* One event of the input. */
struct adder {
    struct part *part;
    const struct event *event;
    struct route route;
    bool is_routed;
    VEC(struct labeling) labelings; /* by the input's set */
    const bool *counted_stacks;     /* by the input's stack, or NULL for all */
    struct group last_group;
    uint32_t last_group_id;
};

static void adder_free(struct adder *adder)
{
    vec_free(&adder->labelings);
}

static void name_sender(const struct part *part, char name[OWN_VALUE_SIZE])
{
    uint64_t hash = 0;
    vec_each(label, &part->sender->all)
        if (!part->sum->options.drops_instances || !is_instance_key(label->key))
            hash = hash_mix(hash_mix(hash, hash_bytes(label->key, strlen(label->key))),
                            hash_bytes(label->value, strlen(label->value)));
    snprintf(name, OWN_VALUE_SIZE, "%" PRIx64, hash);
}

static bool is_private(const struct part *part, const char *key)
{
    const struct label_pairs *filter = part->sum->options.filter;
    return part->is_sender_private && label_pairs_get(part->sender, key) &&
           !(filter && label_pairs_get(filter, key));
}

static label_set_id copy_labels(struct part *part, const struct sample_labels *found)
{
    const struct sum_options *options = &part->sum->options;
    struct builder *builder = &part->sum->builder;
    struct sample_label labels[MAX_LABELS];
    size_t count = 0;
    for (const struct label_pair *pair = found->lasting; pair < found->lasting + found->count;
         pair++) {
        if ((options->drops_instances && is_instance_key(pair->key)) ||
            (!options->is_rollup && pair->key[0] == '@'))
            continue;
        labels[count] =
            (struct sample_label){ .key = builder_string(builder, pair->key),
                                   .flags = is_private(part, pair->key) ? LABEL_IS_PRIVATE : 0 };
        labels[count++].value = builder_string(builder, pair->value);
    }
    for (size_t i = 0;
         options->form == SUM_SAMPLES && i < found->fleeting_count && count < MAX_LABELS; i++) {
        struct sample_label label = *found->fleeting[i];
        label.key = copy_string(&part->copier, label.key);
        label.value = copy_string(&part->copier, label.value);
        label.unit = copy_string(&part->copier, label.unit);
        labels[count++] = label;
    }
    return builder_labels(builder, labels, count);
}

/* Returns the result's set. `mark` is a key to add, or NULL. */
static label_set_id label_for_result(const struct adder *adder, label_set_id set, const char *mark)
{
    struct part *part = adder->part;
    struct sample_labels found;
    char own[OWN_VALUE_SIZE];
    sample_labels_find(&found, part->profile, set, part->sender);
    if (part->sender && part->sum->options.form == SUM_TOTALS) {
        name_sender(part, own);
        found.lasting[found.count++] = (struct label_pair){ SENDER_LABEL, own };
    } else if (part->sender && adder->event && adder->event->kind == EVENT_SNAPSHOT) {
        part_name_snapshot(part, own, sizeof own);
        found.lasting[found.count++] = (struct label_pair){ SNAPSHOT_LABEL, own };
    }
    if (mark)
        found.lasting[found.count++] = (struct label_pair){ mark, "1" };
    return copy_labels(part, &found);
}

static bool ensure_route(struct adder *adder, struct error *err)
{
    adder->is_routed =
        adder->is_routed || route_event(adder->part, adder->event, &adder->route, err);
    return adder->is_routed;
}

static bool passes_filters(const struct sum_options *options, const struct sample_labels *labels)
{
    const char *service = options->service_shard ? sample_labels_get(labels, SERVICE_LABEL) : NULL;
    if (options->service_shard &&
        !shard_holds(options->service_shard, leaf_shard_of(service ? service : "")))
        return false;
    return filter_judge(options->filter, labels->lasting, labels->count) == LABELS_MATCH;
}

static bool keeps_latest_only(const struct adder *adder)
{
    return adder->event->kind == EVENT_SNAPSHOT && adder->part->sum->options.form != SUM_TOTALS;
}

/* Only a snapshot that passes the filter supersedes others, since a query skips most that do not.
 */
static bool judge(struct adder *adder, label_set_id set, struct error *err)
{
    struct part *part = adder->part;
    struct labeling *labeling = &adder->labelings.items[set];
    struct sample_labels found;
    sample_labels_find(&found, part->profile, set, part->sender);
    labeling->is_judged = true;
    labeling->is_kept = passes_filters(&part->sum->options, &found);
    if (!labeling->is_kept || !keeps_latest_only(adder))
        return true;
    if (!ensure_route(adder, err))
        return false;
    labeling->snapshot = part_note_snapshot(part, adder->route.family, &found);
    labeling->is_kept &= labeling->snapshot != SUPERSEDED;
    return true;
}

static bool add_to_row(struct samples *samples, uint32_t row, const struct sample *more)
{
    int64_t weight;
    uint32_t count = 0;
    if (row == MAP_ABSENT || __builtin_add_overflow(samples->weight[row], more->weight, &weight) ||
        (samples->count && __builtin_add_overflow(samples->count[row], more->count, &count)))
        return false;
    samples->weight[row] = weight;
    if (samples->count)
        samples->count[row] = count;
    return true;
}

static void append_row(struct sum *sum, const struct group *group, const struct sample *sample)
{
    builder_sample(&sum->builder, group->family, sample);
    if (sum->builder.profile->events.items[group->family].kind == EVENT_SNAPSHOT)
        sum->builder.failed |=
            !vec_push(&sum->families.items[group->family].snapshot_of_row, group->snapshot);
}

/* `place` is the stack or the bin. A row that is full is followed by another. */
static void accumulate(struct adder *adder, const struct group *group, uint32_t place,
                       const struct sample *sample)
{
    struct sum *sum = adder->part->sum;
    if (!adder->last_group_id || memcmp(group, &adder->last_group, sizeof *group) != 0) {
        adder->last_group = *group;
        adder->last_group_id = interner_add(&sum->groups, group, sizeof *group) + 1;
        sum->builder.failed |= !adder->last_group_id;
    }
    if (sum->builder.failed)
        return;
    struct samples *samples = &sum->builder.profile->events.items[group->family].samples;
    uint64_t key = pair_key(adder->last_group_id, place);
    if (add_to_row(samples, map_get(&sum->row_by_key, key), sample))
        return;
    sum->builder.failed |= !map_put(&sum->row_by_key, key, (uint32_t)samples->rows);
    append_row(sum, group, sample);
}

/* The part of a weight that is spread over a span, and falls before a time. */
static int64_t weight_before(int64_t weight, struct period span, int64_t time)
{
    time = MIN(MAX(time, span.from), span.to);
    return (int64_t)(__extension__(__int128) weight * ((__int128)time - span.from) /
                     ((__int128)span.to - span.from));
}

static int64_t weight_within(int64_t weight, struct period span, struct period part)
{
    return weight_before(weight, span, part.to) - weight_before(weight, span, part.from);
}

static bool count_step(struct sum *sum, struct error *err)
{
    return ++sum->unchecked < ROWS_BETWEEN_CHECKS || sum_check_memory(sum, err);
}

static bool spread_over_bins(struct adder *adder, label_set_id labels, int64_t weight,
                             struct period span, struct error *err)
{
    const struct part *part = adder->part;
    int64_t bin = part->sum->options.bin, shift = part->copier.time_shift;
    struct period kept = period_within(span, part->period);
    struct group group = { .family = adder->route.family, .labels = labels };
    for (int64_t from = kept.from, to; from < kept.to; from = to) {
        int64_t index = (from + shift) / bin;
        to = MIN((index + 1) * bin - shift, kept.to);
        struct sample sample = { .weight = weight, .time = index * bin, .labels = labels };
        if (from != span.from || to != span.to)
            sample.weight = weight_within(weight, span, (struct period){ from, to });
        accumulate(adder, &group, (uint32_t)index, &sample);
        if (!count_step(part->sum, err))
            return false;
    }
    return true;
}

/* The time for which the input was recorded. A snapshot is of one moment. */
static struct period recorded_span(const struct adder *adder)
{
    const struct part *part = adder->part;
    int64_t duration = profile_fact_number(part->profile, FACT_DURATION_NS, 0);
    bool is_moment = adder->event->kind == EVENT_SNAPSHOT || !part->sender;
    return (struct period){ 0, is_moment ? 1 : MIN(MAX(duration, 1), LONGEST_SEGMENT) };
}

/* In a chart, rows without times are spread over their recording, or they would be spikes. */
static struct period span_of_row(const struct adder *adder, size_t row, struct period untimed)
{
    const struct samples *s = &adder->event->samples;
    if (!s->time)
        return untimed;
    return (struct period){ s->time[row],
                            span_end(s->time[row], s->duration ? MAX(s->duration[row], 1) : 1) };
}

static void add_sample(struct adder *adder, size_t row, const struct labeling *labeling,
                       int64_t weight, struct period span)
{
    struct part *part = adder->part;
    struct sum *sum = part->sum;
    const struct samples *s = &adder->event->samples;
    struct family *family = &sum->families.items[adder->route.family];
    struct period kept = period_within(span, part->period);
    struct sample sample = {
        .stack = part_map_stack(part, s->stack[row]),
        .weight = span.to - 1 > span.from ? weight_within(weight, span, kept) : weight,
        .count = kept.from == span.from ? samples_count_at(s, row) : 0,
        .labels = labeling->set,
    };
    sample.thread = s->thread ? part_map_thread(part, s->thread[row]) : 0;
    struct group group = { .family = adder->route.family,
                           .snapshot = labeling->snapshot,
                           .labels = sample.labels,
                           .thread = sample.thread };
    family->seen_columns |= adder->event->columns;
    family->lacked_columns |= ~adder->event->columns;
    if (sum->options.form != SUM_SAMPLES || (family->lacked_columns & SAMPLE_TIME)) {
        accumulate(adder, &group, sample.stack, &sample);
        return;
    }
    sample.time = kept.from + part->copier.time_shift;
    sample.duration = s->duration && s->duration[row] > 0 ? kept.to - kept.from : 0;
    sample.cpu = s->cpu ? s->cpu[row] : 0;
    sample.fields = s->fields ? copy_string(&part->copier, s->fields[row]) : 0;
    append_row(sum, &group, &sample);
}

static bool add_row(struct adder *adder, size_t row, struct period span, struct error *err)
{
    struct part *part = adder->part;
    const struct samples *s = &adder->event->samples;
    label_set_id set = samples_labels_at(s, row);
    struct labeling *labeling = &adder->labelings.items[set];
    if (!labeling->is_judged && !judge(adder, set, err))
        return false;
    if (!labeling->is_kept || (adder->counted_stacks && !adder->counted_stacks[s->stack[row]]))
        return true;
    int64_t weight = s->weight[row];
    if (!weight && !samples_count_at(s, row) && !part->sum->options.is_rollup)
        return true;
    if (!ensure_route(adder, err) || !route_weight(&adder->route, &weight, err))
        return false;
    if (!labeling->is_copied)
        labeling->set = label_for_result(adder, set, NULL);
    labeling->is_copied = true;
    if (!part->has_rows)
        part_find_host(part);
    part->has_rows = true;
    int64_t total;
    if (part->sum->options.form != SUM_TOTALS)
        add_sample(adder, row, labeling, weight, span);
    else if (s->time || __builtin_add_overflow(labeling->untimed_weight, weight, &total))
        return spread_over_bins(adder, labeling->set, weight, span, err);
    else
        labeling->untimed_weight = total;
    return true;
}

/* What an event says even if it has no rows: that it was recorded, or that nothing is left. */
static bool add_presence(struct adder *adder, struct error *err)
{
    struct part *part = adder->part;
    const struct sum_options *options = &part->sum->options;
    struct period span = recorded_span(adder);
    if (!part->sender || options->function || !periods_overlap(span, part->period))
        return true;
    if (options->form == SUM_TOTALS) {
        return ensure_route(adder, err) &&
               spread_over_bins(adder, label_for_result(adder, 0, COVERAGE_LABEL), span.to, span,
                                err);
    }
    if (keeps_latest_only(adder) && !adder->event->samples.rows) {
        if (!judge(adder, 0, err))
            return false;
        struct group group = { adder->route.family, adder->labelings.items[0].snapshot };
        if (options->is_rollup && adder->labelings.items[0].is_kept)
            append_row(part->sum, &group,
                       &(struct sample){ .labels = label_for_result(adder, 0, NULL) });
    }
    return true;
}

static bool add_event(struct part *part, const struct event *event, const bool *counted_stacks,
                      struct error *err)
{
    SCOPED(adder_free)
    struct adder adder = { .part = part, .event = event, .counted_stacks = counted_stacks };
    if (!vec_resize(&adder.labelings, part->profile->labels.count))
        return error_no_memory(err);
    if (!add_presence(&adder, err))
        return false;
    struct period untimed =
        part->sum->options.form == SUM_TOTALS ? recorded_span(&adder) : (struct period){ 0, 1 };
    for (size_t row = 0; row < event->samples.rows; row++) {
        struct period span = span_of_row(&adder, row, untimed);
        if (periods_overlap(span, part->period) && !add_row(&adder, row, span, err))
            return false;
        if (!count_step(part->sum, err))
            return false;
    }
    vec_each(labeling, &adder.labelings)
        if (labeling->untimed_weight &&
            !spread_over_bins(&adder, labeling->set, labeling->untimed_weight, untimed, err))
            return false;
    return builder_check(&part->sum->builder, err);
}

/* A lost sample has no labels but its sender's. */
static void add_loss(struct part *part, label_set_id set, struct loss loss)
{
    struct sum *sum = part->sum;
    struct sample_labels found;
    sample_labels_find(&found, part->profile, set, part->sender);
    if (sum->options.is_rollup) {
        if (!passes_filters(&sum->options, &found))
            return;
        struct adder adder = { .part = part };
        struct group group = { .family = sum_loss_family(sum, loss.kind) };
        group.labels = label_for_result(&adder, set, NULL);
        accumulate(&adder, &group, 0,
                   &(struct sample){ .weight = loss.amount, .labels = group.labels });
        return;
    }
    enum label_verdict verdict = filter_judge(sum->options.filter, found.lasting, found.count);
    loss.time += part->copier.time_shift;
    if (verdict == LABELS_MATCH)
        builder_loss(&sum->builder, loss);
    else if (verdict == LABELS_LACK_KEYS && loss.kind == LOSS_SAMPLES && part->has_rows)
        sum->unassigned_losses = span_end(sum->unassigned_losses, loss.amount);
}

static void add_losses(struct part *part)
{
    const struct profile *profile = part->profile;
    int64_t last = MAX(profile_fact_number(profile, FACT_DURATION_NS, 0), 1) - 1;
    vec_each(row, &profile->losses) {
        struct loss loss = { MIN(MAX(row->time, 0), last), row->amount, row->kind };
        if (loss.time < part->period.from || loss.time >= part->period.to)
            continue;
        int64_t start = MAX(loss_start(row), MAX(part->period.from, 0));
        loss.duration = MAX(loss.time - start, 0);
        add_loss(part, 0, loss);
    }
    vec_each(event, &profile->events) {
        const struct samples *s = &event->samples;
        uint32_t kind;
        if (part->sender || !is_loss_event(profile, event, &kind))
            continue;
        for (size_t row = 0; row < s->rows; row++)
            add_loss(part, samples_labels_at(s, row), (struct loss){ 0, s->weight[row], kind });
    }
}

/* Returns a flag for each stack, which the caller frees, or NULL if memory runs out. */
static bool *find_stacks_of_function(const struct profile *profile, const char *name,
                                     bool only_self)
{
    SCOPED(vec_release) u32_vec functions = { 0 };
    SCOPED(free_pointer) bool *is_named = calloc(profile->functions.count, sizeof *is_named);
    SCOPED(free_pointer) bool *in_frame = calloc(profile->frames.count, sizeof *in_frame);
    struct error absent;
    if (!is_named || !in_frame ||
        (!function_ref_find(profile, name, &functions, &absent) && absent.code == ENOMEM))
        return NULL;
    vec_each(id, &functions)
        is_named[*id] = true;
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        in_frame[id] = is_named[frame->function] || (!only_self && in_frame[frame->inlined_into]);
    }
    bool *in_stack = calloc(profile->stacks.count, sizeof *in_stack);
    for (stack_id id = 1; in_stack && id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        in_stack[id] = in_frame[profile->locations.items[stack->location].frame] ||
                       (!only_self && in_stack[stack->caller]);
    }
    return in_stack;
}

static bool is_wanted(const struct part *part, const struct event *event)
{
    const struct sum_options *options = &part->sum->options;
    uint32_t kind;
    if (!part->sender && is_loss_event(part->profile, event, &kind))
        return false;
    if (!options->is_rollup || options->keeps_snapshots || options->form == SUM_TOTALS)
        return true;
    return (options->form == SUM_SNAPSHOTS) == (event->kind == EVENT_SNAPSHOT);
}

bool part_add_rows(struct part *part, struct error *err)
{
    const struct sum_options *options = &part->sum->options;
    SCOPED(free_pointer) bool *counted_stacks = NULL;
    if (options->function) {
        counted_stacks =
            find_stacks_of_function(part->profile, options->function, options->only_self);
        if (!counted_stacks)
            return error_no_memory(err);
    }
    vec_each(event, &part->profile->events)
        if (is_wanted(part, event) && !add_event(part, event, counted_stacks, err))
            return false;
    if (options->form == SUM_SAMPLES || options->form == SUM_STACKS)
        add_losses(part);
    return true;
}
