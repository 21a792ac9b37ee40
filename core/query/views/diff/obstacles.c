#include "core/query/views/diff/obstacles.h"

#include "core/base/text.h"

#include <math.h>

static const char *const subjects[SIDES] = { "The base", "The new side" };
static const char *const objects[SIDES] = { "the base", "the new side" };

/* Past these shares of a side, most of a change could be missed. */
static const double MAX_LOST = 0.2, MAX_UNMATCHED = 0.5;

static struct diff_note find_bad_ending(const struct comparison *c, int index)
{
    const struct side *side = &c->sides[index], *other = &c->sides[!index];
    if (side->profile->ending != PROFILE_WHOLE && !side->selection.timed)
        return diff_note_make("unfinished",
                              "%s is an unfinished or damaged recording. Wait for it to end, or "
                              "record it again.",
                              subjects[index]);
    vec_each(run, &side->runs.runs)
        if (run_ending(*run) == RUN_CRASHED)
            return diff_note_make("crashed",
                                  "%s crashed with signal %d (%s), so it did not do all of its "
                                  "work. Fix that and record it again.",
                                  subjects[index], run_signal(*run), strsignal(run_signal(*run)));
    if (side->runs.kind == SIDE_INTERRUPTED && other->runs.kind == SIDE_COMPLETE &&
        !(c->is_measure_given && c->noise.measure == BY_SHARE))
        return diff_note_make("interrupted",
                              "%s was stopped before its end, while %s ran to its end. Record it "
                              "again, or compare by share.",
                              subjects[index], objects[!index]);
    return (struct diff_note){ 0 };
}

static struct diff_note find_other_status(const struct comparison *c)
{
    const struct run *first = NULL;
    int first_side = BASE;
    for (int side = 0; side < SIDES; side++) {
        vec_each(run, &c->sides[side].runs.runs) {
            if (run_ending(*run) != RUN_EXITED)
                continue;
            if (first && run->status != first->status)
                return diff_note_make("status",
                                      "%s exited with status %u and %s with %u, so they did not do "
                                      "the same work. Fix that and record again.",
                                      subjects[first_side], first->status,
                                      side == first_side ? "in another run" : objects[side],
                                      run->status);
            first_side = first ? first_side : side;
            first = first ? first : run;
        }
    }
    return (struct diff_note){ 0 };
}

static struct diff_note find_too_few_samples(const struct comparison *c, int side)
{
    const struct sample_sums *whole = &c->noise.whole[side];
    if (!c->sides[side].is_counted)
        return diff_note_make("uncounted",
                              "%s does not say how many samples it has, so any difference may be "
                              "due to chance. If its values are counts of samples, add --counts.",
                              subjects[side]);
    /* One measured wait is worth many samples. */
    double count = fmax((double)whole->samples, whole->weight * whole->weight / whole->squares);
    if (count < MIN_SAMPLES_TO_JUDGE)
        return diff_note_make("few_samples",
                              "%s has only %s sample%s, and a verdict needs %d. Give it more work, "
                              "or record with a higher -F.",
                              subjects[side], count_text(whole->samples).text,
                              whole->samples == 1 ? "" : "s", MIN_SAMPLES_TO_JUDGE);
    if (c->noise.lost[side] > MAX_LOST)
        return diff_note_make("lost", "%s lost %s of its samples. Record it with a lower -F.",
                              subjects[side], percent_text(c->noise.lost[side]).text);
    return (struct diff_note){ 0 };
}

/* Weights show a change in unnamed code in their sum, but shares hide it. */
static struct diff_note find_unmatched_code(const struct comparison *c,
                                            const function_changes *rows, int side)
{
    double share = pooled_share(c, rows, side);
    if (c->noise.measure == BY_WEIGHT || share <= MAX_UNMATCHED)
        return (struct diff_note){ 0 };
    return diff_note_make("unmatched",
                          "%s of %s is code without names, and shares cannot show a change within "
                          "it. Record with symbols, or compare by weight.",
                          percent_text(share).text, objects[side]);
}

struct diff_note find_obstacle(const struct comparison *c, const function_changes *rows)
{
    const struct diff_note found[] = {
        find_bad_ending(c, BASE),
        find_bad_ending(c, NEW),
        find_other_status(c),
        find_too_few_samples(c, BASE),
        find_too_few_samples(c, NEW),
        find_unmatched_code(c, rows, BASE),
        find_unmatched_code(c, rows, NEW),
    };
    for (size_t i = 0; i < COUNT_OF(found); i++)
        if (found[i].kind)
            return found[i];
    return (struct diff_note){ 0 };
}
