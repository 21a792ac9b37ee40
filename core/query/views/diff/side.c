#include "core/query/views/diff/side.h"

#include "core/profile/heap.h"
#include "core/profile/labels.h"
#include "core/query/states/wall_events.h"
#include "core/query/views/diff/events.h"
#include "core/query/views/time/timed_rows.h"

#include <errno.h>

enum { STACK_IS_TRUNCATED = 1, STACK_IS_INTERFERENCE = 2 };

/* A sleep is measured, not sampled, so it counts as if it were sampled at this period. A wait for a
 * CPU hits whichever code happened to be running, so it counts as one heavy sample. */
static const double WAIT_SAMPLE_NS = 250e3;

static bool ends_in_kernel(const struct profile *profile, stack_id stack)
{
    module_id module = profile->locations.items[profile->stacks.items[stack].location].module;
    return profile->modules.items[module].kind == MODULE_KERNEL;
}

bool side_drop_kernel_rows(struct side *side)
{
    const struct samples *samples = &side->tree.event->samples;
    u32_vec *rows = &side->tree.rows;
    size_t kept = 0, before = rows->count;
    vec_each(row, rows)
        if (!ends_in_kernel(side->profile, samples->stack[*row]))
            rows->items[kept++] = *row;
    rows->count = kept;
    return kept < before;
}

/* Whether the function starts kernel work that the program did not ask for, or marks time that the
 * recorder missed. */
static bool is_interference(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    enum wall_marker marker = wall_marker_of(profile, id);
    static const char *const parts[] = { "sysvec_",      "_interrupt",        "softirq",
                                         "irqentry_",    "_64_irq",           "page_fault",
                                         "do_mem_abort", "finish_task_switch" };
    for (size_t i = 0;
         profile->modules.items[function->module].kind == MODULE_KERNEL && i < COUNT_OF(parts); i++)
        if (strstr(profile_string(profile, function->name), parts[i]))
            return true;
    return marker == MARKER_UNSEEN_RUN || marker == MARKER_GAP;
}

static bool flag_stacks(struct side *side)
{
    const struct profile *profile = side->profile;
    SCOPED(free_pointer) bool *interferes = calloc(profile->functions.count, sizeof *interferes);
    side->stack_flags = calloc(profile->stacks.count, sizeof *side->stack_flags);
    if (!interferes || !side->stack_flags)
        return false;
    bool is_timed = event_depends_on_speed(profile, side->tree.event);
    for (size_t id = 0; is_timed && id < profile->functions.count; id++)
        interferes[id] = is_interference(profile, (function_id)id);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        side->stack_flags[id] =
            side->stack_flags[stack.caller] |
            (profile_truncation(profile, stack.location) ? STACK_IS_TRUNCATED : 0) |
            (interferes[profile_physical_function(profile, stack.location)] ? STACK_IS_INTERFERENCE
                                                                            : 0);
    }
    return true;
}

static size_t count_rows_of_runs(const struct side *side)
{
    const struct samples *samples = &side->tree.event->samples;
    if (side->runs.runs.count == profile_run_count(side->profile))
        return samples->rows;
    size_t count = 0;
    for (size_t row = 0; row < samples->rows; row++)
        count += selection_allows_run(
            &side->selection, run_of_labels(side->profile, samples_labels_at(samples, row)));
    return count;
}

static bool take_weights_as_counts(struct side *side, const char *title, struct error *err)
{
    if (side->tree.event->decimals)
        return error_set(err, EINVAL,
                         "%s has values with fractions, which cannot be counts of samples; leave "
                         "out counts",
                         title);
    side->tree.total.samples = side->tree.total.weight;
    side->is_counted = true;
    return true;
}

bool side_measure(struct side *side, const char *title, struct error *err)
{
    const struct profile *profile = side->profile;
    struct call_tree *tree = &side->tree;
    const struct samples *samples = &tree->event->samples;
    if (!flag_stacks(side))
        return error_no_memory(err);
    bool has_callers = false;
    side->first_time = LATEST_TIME;
    vec_each(row, &tree->rows) {
        if (samples->weight[*row] < 0)
            return error_set(err, EINVAL,
                             "%s has negative weights, so it is already a difference; compare the "
                             "profiles that it was made from",
                             title);
        amount_add(&tree->total, spans_amount(&tree->spans, *row));
        side->truncated += side->stack_flags[samples->stack[*row]] & STACK_IS_TRUNCATED
                               ? (double)samples->weight[*row]
                               : 0;
        has_callers |= profile->stacks.items[samples->stack[*row]].caller != 0;
        int64_t time = samples->time ? samples->time[*row] : 0;
        side->first_time = MIN(side->first_time, clamp_time(time));
        side->last_time =
            MAX(side->last_time,
                clamp_time(span_end(time, samples->duration ? samples->duration[*row] : 0)));
    }
    if (!tree->total.weight)
        return error_set(err, EINVAL, "%s has no samples of %.100s%s", title, side->selection.event,
                         samples->rows ? " that pass the filters; widen them"
                                       : "; record for longer");
    side->truncated = has_callers ? side->truncated / (double)tree->total.weight : 1;
    side->is_counted = !profile_fact_text(profile, FACT_SAMPLE_IS)[0];
    side->weights_are_counts &= !side->is_counted;
    side->is_filtered = tree->rows.count < count_rows_of_runs(side);
    return !side->weights_are_counts || take_weights_as_counts(side, title, err);
}

void side_free(struct side *side)
{
    call_tree_free(&side->tree);
    selection_free(&side->selection);
    side_runs_free(&side->runs);
    interner_free(&side->operands);
    free(side->self_by_match);
    free(side->stack_flags);
}

static double bin_at(const struct side *side, int64_t time)
{
    return TIME_BATCHES * (double)(clamp_time(time) - side->first_time) /
           (double)(side->last_time - side->first_time + 1);
}

static void add_over_time(struct sample_sums *sum, const struct side *side, uint32_t row,
                          double weight)
{
    const struct samples *samples = &side->tree.event->samples;
    int64_t time = samples->time[row];
    double from = bin_at(side, time);
    double to = samples->duration ? bin_at(side, span_end(time, samples->duration[row])) : from;
    size_t bin = MIN((size_t)from, (size_t)TIME_BATCHES - 1);
    if (to <= from)
        sum->batches[bin] += (float)weight;
    for (; to > from && bin < TIME_BATCHES && (double)bin < to; bin++)
        sum->batches[bin] +=
            (float)(weight * (MIN(to, (double)bin + 1) - MAX(from, (double)bin)) / (to - from));
}

static void sum_rows(const struct side *side, const uint32_t *index_of_node,
                     const uint32_t *index_of_row, struct sample_sums *sums)
{
    const struct call_tree *tree = &side->tree;
    const uint8_t *states = tree->spans.states;
    bool has_waits = event_has_waits(side->profile, tree->event);
    /* Running time is stored in pieces, and several may belong to one sample. */
    const struct event *clock = first_sampled_event(side->profile);
    double runs = side_runs_count(&side->runs);
    double period = (clock && clock->frequency ? 1e9 / clock->frequency : 1e6) / runs;
    const uint32_t *batch_of_labels = side->runs.batch_of_labels.items;
    vec_each(row, &tree->rows) {
        uint32_t node = call_tree_node_of_row(tree, *row);
        uint32_t index = index_of_node ? index_of_node[node] : node;
        struct sample_sums *sum = &sums[index_of_row ? index_of_row[*row] : index];
        struct amount amount = spans_amount(&tree->spans, *row);
        if (side->weights_are_counts)
            amount.samples = amount.weight;
        double weight = (double)amount.weight * side->scale;
        double sample_weight = weight / (double)MAX(amount.samples, 1);
        uint8_t state = states ? states[*row] : THREAD_SLEEPING;
        if (has_waits && state != THREAD_RUNNABLE)
            sample_weight =
                state == THREAD_RUNNING ? period : MIN(sample_weight, WAIT_SAMPLE_NS / runs);
        /* A block that is larger than the rate was certain to be seen. */
        if (heap_rate_of_bytes(tree->event))
            sample_weight = MIN(sample_weight, (double)tree->event->period / runs);
        sum->weight += weight;
        sum->squares += weight * sample_weight;
        sum->samples += amount.samples;
        if (state == THREAD_RUNNABLE)
            sum->queued += weight;
        else if (!amount.waiting &&
                 (side->stack_flags[tree->event->samples.stack[*row]] & STACK_IS_INTERFERENCE))
            sum->interference += weight;
        if (batch_of_labels)
            sum->batches[batch_of_labels[samples_labels_at(&tree->event->samples, *row)]] +=
                (float)weight;
        else if (tree->event->samples.time)
            add_over_time(sum, side, *row, weight);
    }
}

void side_sum_rows(const struct side *side, const uint32_t *index_of_node, struct sample_sums *sums)
{
    sum_rows(side, index_of_node, NULL, sums);
}

void side_sum_rows_by_row(const struct side *side, const uint32_t *index_of_row,
                          struct sample_sums *sums)
{
    sum_rows(side, NULL, index_of_row, sums);
}
