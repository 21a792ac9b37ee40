#include "core/query/views/diff/notes.h"

#include "core/base/text.h"

#include <math.h>
#include <stdarg.h>

/* The smallest shares, and the smallest ratio of weights, that get a note. */
static const double MIN_SHARE = 0.02, MIN_QUEUED_SHARE = 0.1, MIN_RATIO = 1.25;

PRINTF_LIKE(3)
static bool add_note(diff_notes *notes, const char *kind, const char *format, ...)
{
    struct diff_note note = { kind };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    return vec_push(notes, note);
}

static bool note_events(diff_notes *notes, const struct comparison *c)
{
    if (!c->mixes_cycles_and_time)
        return true;
    return add_note(notes, "events",
                    "The base has %.40s and the new side %.40s, so only their shares are compared, "
                    "without idle time. Shares can also differ if the processor changes speed.",
                    c->sides[BASE].selection.event, c->sides[NEW].selection.event);
}

static bool note_uncounted(diff_notes *notes, const struct comparison *c)
{
    if (c->noise.is_known)
        return true;
    return add_note(notes, "uncounted",
                    "%s not say how many samples were taken, so the noise is not known and any "
                    "difference may be due to chance.",
                    c->sides[BASE].is_counted  ? "The new side does"
                    : c->sides[NEW].is_counted ? "The base does"
                                               : "The two sides do");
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

static bool note_unnamed(diff_notes *notes, const struct comparison *c,
                         const function_changes *rows)
{
    double shares[SIDES] = { 0 };
    vec_each(row, rows)
        for (int side = 0; row->match->is_pool && side < SIDES; side++)
            shares[side] += row->self_sums[side]->weight / c->noise.whole[side].weight;
    if (MAX(shares[BASE], shares[NEW]) < MIN_SHARE)
        return true;
    return add_note(
        notes, "unnamed",
        "%s of the base and %s of the new side is code without names, which cannot be "
        "matched between builds. Record with symbols, or add them with `hearth symbolize`.",
        percent_text(shares[BASE]).text, percent_text(shares[NEW]).text);
}

static bool note_queueing(diff_notes *notes, const struct comparison *c)
{
    const struct sample_sums *whole = c->noise.whole;
    double base = whole[BASE].queued / whole[BASE].weight;
    double new = whole[NEW].queued / whole[NEW].weight;
    if (MAX(base, new) < MIN_QUEUED_SHARE)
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
    if (!c->unit || MAX(ratio, 1 / ratio) < MIN_RATIO || MAX(median, 1 / median) < MIN_RATIO)
        return true;
    return add_note(
        notes, "scale",
        "The median function has %.2f times the weight that it had in the base: the sides "
        "differ in length, in work done or in speed. %s",
        median,
        c->noise.measure == BY_SHARE ? "Shares do not show that."
                                     : "Compare by share to leave that out.");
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
    return note_events(notes, c) && note_uncounted(notes, c) && note_truncated(notes, c) &&
           note_unnamed(notes, c, rows) && note_queueing(notes, c) && note_scale(notes, c) &&
           note_kernel(notes, c);
}
