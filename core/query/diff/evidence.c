/* Sums a side's rows into what the judging of noise needs. */
#include "core/query/diff/comparison.h"

#include "core/query/time/timed_rows.h"
#include "core/query/wall_events.h"

/* A sleep is measured, not sampled. It counts as if it were sampled this often. A wait for a CPU
 * falls on whatever happened to run, so it is one heavy sample. */
static const double WAIT_GRAIN_NS = 250e3;

static double slice_at(const struct side *side, int64_t time)
{
    return TIME_SLICES * (double)(clamp_time(time) - side->first_time) /
           (double)(side->last_time - side->first_time + 1);
}

static void add_over_time(struct evidence *sum, const struct side *side, uint32_t row,
                          double weight)
{
    const struct samples *samples = &side->tree.event->samples;
    int64_t time = samples->time[row];
    double from = slice_at(side, time);
    double to = samples->duration ? slice_at(side, span_end(time, samples->duration[row])) : from;
    size_t slice = MIN((size_t)from, (size_t)TIME_SLICES - 1);
    if (to <= from)
        sum->slices[slice] += (float)weight;
    for (; to > from && slice < TIME_SLICES && (double)slice < to; slice++)
        sum->slices[slice] +=
            (float)(weight * (MIN(to, (double)slice + 1) - MAX(from, (double)slice)) / (to - from));
}

void side_evidence(const struct side *side, const uint32_t *place_of_node, struct evidence *sums)
{
    const struct call_tree *tree = &side->tree;
    const uint8_t *states = tree->spans.states;
    bool has_waits = event_has_waits(side->profile, tree->event);
    /* Running time comes in pieces, of which several may go to one sample. */
    const struct event *clock = first_sampled_event(side->profile);
    double period = clock && clock->frequency ? 1e9 / clock->frequency : 1e6;
    vec_each(row, &tree->rows) {
        uint32_t node = call_tree_node_of_row(tree, *row);
        struct evidence *sum = &sums[place_of_node ? place_of_node[node] : node];
        struct amount amount = spans_amount(&tree->spans, *row);
        double weight = (double)amount.weight * side->scale;
        double grain = weight / (double)MAX(amount.samples, 1);
        uint8_t state = states ? states[*row] : THREAD_SLEEPING;
        if (has_waits && state != THREAD_RUNNABLE)
            grain = state == THREAD_RUNNING ? period : MIN(grain, WAIT_GRAIN_NS);
        sum->weight += weight;
        sum->squares += weight * grain;
        sum->samples += amount.samples;
        if (state == THREAD_RUNNABLE)
            sum->queued += weight;
        else if (!amount.waiting &&
                 (side->traits[tree->event->samples.stack[*row]] & STACK_IS_INTRUSION))
            sum->intruded += weight;
        if (tree->event->samples.time)
            add_over_time(sum, side, *row, weight);
    }
}
