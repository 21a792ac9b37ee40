#include "core/query/views/diff/obstacles.h"

#include "core/base/text.h"

#include <math.h>

static const char *const subjects[SIDES] = { "The base", "The new side" };
static const char *const objects[SIDES] = { "the base", "the new side" };

/* Past these shares of a side, most of a change could be missed. */
static const double MAX_LOST = 0.2, MAX_UNMATCHED = 0.5;

/* How a recording ended says nothing about a range that ends earlier, or about two of its ranges.
 */
static bool includes_end(const struct comparison *c, int index)
{
    const struct side *side = &c->sides[index];
    return !side->selection.timed ||
           (side->profile != c->sides[!index].profile &&
            side->selection.to >= profile_fact_number(side->profile, FACT_DURATION_NS, 0));
}

/* Steps through the runs whose ends are part of a side. Start with *next at 0. */
static bool next_run(const struct comparison *c, int index, size_t *next, struct run *run)
{
    const struct side *side = &c->sides[index];
    while (includes_end(c, index) && *next < profile_run_count(side->profile)) {
        *run = profile_run(side->profile, (*next)++);
        if (selection_allows_run(&side->selection, run->number))
            return true;
    }
    return false;
}

static bool find_run(const struct comparison *c, int side, enum run_ending ending, struct run *run)
{
    for (size_t next = 0; next_run(c, side, &next, run);)
        if (run_ending(*run) == ending)
            return true;
    return false;
}

static struct diff_note find_bad_ending(const struct comparison *c, int side)
{
    const struct profile *profile = c->sides[side].profile;
    struct run run;
    if (includes_end(c, side) &&
        (profile->ending != PROFILE_WHOLE || profile_has_notice(profile, INCOMPLETE_NOTICE)))
        return diff_note_make("unfinished",
                              "%s is an unfinished or damaged recording. Wait for it to end, or "
                              "record it again.",
                              subjects[side]);
    if (find_run(c, side, RUN_CRASHED, &run))
        return diff_note_make("crashed",
                              "%s crashed with signal %d (%s), so it did not do all of its work. "
                              "Fix that and record it again.",
                              subjects[side], run_signal(run), strsignal(run_signal(run)));
    if (find_run(c, side, RUN_INTERRUPTED, &run) && find_run(c, !side, RUN_EXITED, &run) &&
        !(c->is_measure_given && c->noise.measure == BY_SHARE))
        return diff_note_make("interrupted",
                              "%s was stopped before its end, while %s ran to its end. Record it "
                              "again, or compare by share.",
                              subjects[side], objects[!side]);
    return (struct diff_note){ 0 };
}

static struct diff_note find_other_status(const struct comparison *c)
{
    struct run first, run;
    int first_side = find_run(c, BASE, RUN_EXITED, &first) ? BASE : NEW;
    if (!find_run(c, first_side, RUN_EXITED, &first))
        return (struct diff_note){ 0 };
    for (int side = first_side; side < SIDES; side++)
        for (size_t next = 0; next_run(c, side, &next, &run);)
            if (run_ending(run) == RUN_EXITED && run.status != first.status)
                return diff_note_make("status",
                                      "%s exited with status %u and %s with %u, so they did not do "
                                      "the same work. Fix that and record again.",
                                      subjects[first_side], first.status,
                                      side == first_side ? "in another run" : objects[side],
                                      run.status);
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
