#include "core/query/views/diff/notes.h"

#include "core/base/text.h"

#include <math.h>
#include <stdarg.h>

/* The smallest shares, and the smallest ratio of weights, that get a note. */
static const double MIN_SHARE = 0.02, MIN_QUEUED_SHARE = 0.1, MIN_RATIO = 1.25;

struct diff_note diff_note_make(const char *kind, const char *format, ...)
{
    struct diff_note note = { kind };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    return note;
}

#define add_note(notes, ...) vec_push(notes, diff_note_make(__VA_ARGS__))

static bool note_events(diff_notes *notes, const struct comparison *c)
{
    if (!c->mixes_cycles_and_time)
        return true;
    return add_note(notes, "events",
                    "The base has %.40s and the new side %.40s, so only their shares are compared, "
                    "without idle time. Shares can also differ if the processor changes speed.",
                    c->sides[BASE].selection.event, c->sides[NEW].selection.event);
}

static bool note_truncated(diff_notes *notes, const struct comparison *c)
{
    double base = c->sides[BASE].truncated, new = c->sides[NEW].truncated;
    if (fabs(base - new) < MIN_SHARE)
        return true;
    return add_note(notes, "truncated",
                    "Callers are missing from %s of the base and %s of the new side, so totals can "
                    "differ by that much. Self is not affected.",
                    percent_text(base).text, percent_text(new).text);
}

double pooled_share(const struct comparison *c, const function_changes *rows, int side)
{
    double weight = 0;
    vec_each(row, rows)
        weight += row->match->is_pool ? row->self_sums[side]->weight : 0;
    return weight / c->noise.whole[side].weight;
}

static bool note_unnamed(diff_notes *notes, const struct comparison *c,
                         const function_changes *rows)
{
    double shares[SIDES] = { pooled_share(c, rows, BASE), pooled_share(c, rows, NEW) };
    if (MAX(shares[BASE], shares[NEW]) < MIN_SHARE)
        return true;
    return add_note(
        notes, "unnamed",
        "%s of the base and %s of the new side is code without names, which is compared "
        "only as one row for each module. Record with symbols, or add them with `hearth "
        "symbolize`.",
        percent_text(shares[BASE]).text, percent_text(shares[NEW]).text);
}

static bool note_queueing(diff_notes *notes, const struct comparison *c)
{
    const struct sample_sums *whole = c->noise.whole;
    double base = whole[BASE].queued / whole[BASE].weight;
    double new = whole[NEW].queued / whole[NEW].weight;
    if (MAX(base, new) < MIN_QUEUED_SHARE || noise_is_measured(&c->noise))
        return true;
    return add_note(
        notes, "queued",
        "Waiting for a CPU is %s of the base and %s of the new side. It depends on what "
        "else ran, so it counts as noise.",
        percent_text(base).text, percent_text(new).text);
}

/* Shares do not show a change that affects all functions equally. */
static bool note_scale(diff_notes *notes, const struct comparison *c)
{
    double ratio = c->noise.whole[NEW].weight / c->noise.whole[BASE].weight;
    double median = ratio * c->noise.median_ratio;
    if (c->noise.measure == BY_WEIGHT || !c->unit || MAX(ratio, 1 / ratio) < MIN_RATIO ||
        MAX(median, 1 / median) < MIN_RATIO)
        return true;
    return add_note(notes, "scale",
                    "The median function has %.2f times the weight that it had in the base: the "
                    "sides differ in length, in work done or in speed. Shares do not show that. If "
                    "they did the same work, compare by weight.",
                    median);
}

/* A single run cannot tell a longer wait from a busier machine, so it gets no verdict. */
static bool note_waiting(diff_notes *notes, const struct comparison *c)
{
    const struct side_runs *base = &c->sides[BASE].runs, *new = &c->sides[NEW].runs;
    if (c->noise.measure == BY_SHARE || base->runs.count != 1 || new->runs.count != 1 ||
        c->sides[NEW].tree.spans.states)
        return true;
    struct run before = base->runs.items[0], after = new->runs.items[0];
    double longer = (double)after.wall_ns - (double)before.wall_ns -
                    MAX((double)after.cpu_ns - (double)before.cpu_ns, 0);
    if (before.wall_ns <= 0 || longer < (MIN_RATIO - 1) * (double)before.wall_ns)
        return true;
    return add_note(notes, "waiting",
                    "The new side spent %s more off the CPU, which one run cannot judge. `hearth "
                    "compare` judges wall time, and with --wall it shows where.",
                    duration_text(longer).text);
}

static bool note_kernel(diff_notes *notes, const struct comparison *c)
{
    if (!c->hides_kernel)
        return true;
    return add_note(notes, "kernel",
                    "Only one side recorded the kernel, so it is left out of both.");
}

bool diff_notes_build(diff_notes *notes, const struct comparison *c, const function_changes *rows)
{
    return note_events(notes, c) && note_truncated(notes, c) && note_unnamed(notes, c, rows) &&
           note_queueing(notes, c) && note_scale(notes, c) && note_waiting(notes, c) &&
           note_kernel(notes, c);
}
