#include "core/query/diff/notes.h"

#include "core/base/text.h"

#include <math.h>
#include <stdarg.h>

/* A difference between the sides' shares that is worth a note. */
static const double NOTABLE = 0.02;

PRINTF_LIKE(3)
static bool add_note(struct changes *changes, const char *kind, const char *format, ...)
{
    struct diff_note note = { kind };
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    return vec_push(&changes->notes, note);
}

static bool note_uncounted(struct changes *changes)
{
    const struct side *sides = changes->comparison->sides;
    return changes->comparison->noise.is_known ||
           add_note(changes, "uncounted",
                    "%s not say how many samples were taken, so the noise is not known and any "
                    "difference may be chance.",
                    sides[BASE].is_counted  ? "The new side does"
                    : sides[NEW].is_counted ? "The base does"
                                            : "The two sides do");
}

static bool note_truncated(struct changes *changes)
{
    const struct side *sides = changes->comparison->sides;
    return fabs(sides[BASE].truncated - sides[NEW].truncated) < NOTABLE ||
           add_note(changes, "truncated",
                    "Callers are missing from %s of the base and %s of the new side, so totals can "
                    "differ by that much. Self is not affected.",
                    percent_text(sides[BASE].truncated).text,
                    percent_text(sides[NEW].truncated).text);
}

static bool note_unnamed(struct changes *changes)
{
    const struct evidence *whole = changes->comparison->noise.whole;
    double shares[SIDES] = { 0 };
    vec_each(row, &changes->rows)
        for (int side = 0; row->match->is_pool && side < SIDES; side++)
            shares[side] += row->self_sums[side]->weight / whole[side].weight;
    return MAX(shares[BASE], shares[NEW]) < NOTABLE ||
           add_note(
               changes, "unnamed",
               "%s of the base and %s of the new side is code without names, which cannot be "
               "matched between builds. Record with symbols, or add them with `hearth symbolize`.",
               percent_text(shares[BASE]).text, percent_text(shares[NEW]).text);
}

static bool note_queueing(struct changes *changes)
{
    const struct evidence *whole = changes->comparison->noise.whole;
    double base = whole[BASE].queued / whole[BASE].weight,
           new = whole[NEW].queued / whole[NEW].weight;
    return MAX(base, new) < 5 * NOTABLE ||
           add_note(
               changes, "queued",
               "Waiting for a CPU is %s of the base and %s of the new side. It depends on what "
               "else ran, so it counts as noise.",
               percent_text(base).text, percent_text(new).text);
}

/* Shares cannot show what happened to all functions alike. */
static bool note_scale(struct changes *changes)
{
    const struct comparison *c = changes->comparison;
    double ratio = c->noise.whole[NEW].weight / c->noise.whole[BASE].weight;
    double usual = ratio * c->noise.typical_ratio;
    return !c->unit || MAX(ratio, 1 / ratio) < 1.25 || MAX(usual, 1 / usual) < 1.25 ||
           add_note(
               changes, "scale",
               "The usual function weighs %.2f times what it did in the base: the sides differ "
               "in length, in work done or in speed. %s",
               usual,
               c->noise.measure == BY_SHARE ? "Shares do not show that."
                                            : "Compare by share to leave that out.");
}

static bool note_events(struct changes *changes)
{
    const struct comparison *c = changes->comparison;
    return !c->mixes_cycles_and_time ||
           add_note(changes, "events",
                    "The base has %.40s and the new side %.40s, so only their shares are compared, "
                    "without idle time. Those can also differ where the processor changes speed.",
                    c->sides[BASE].selection.event, c->sides[NEW].selection.event);
}

bool changes_add_notes(struct changes *changes)
{
    return note_events(changes) && note_uncounted(changes) && note_truncated(changes) &&
           note_unnamed(changes) && note_queueing(changes) && note_scale(changes) &&
           (!changes->comparison->hides_kernel ||
            add_note(changes, "kernel",
                     "Only one side recorded the kernel, so it is left out of both."));
}
