/* Puts the parts on one time axis. Those that were recorded at the same time keep their distance,
 * and the others follow each other without a gap, so that two runs a day apart are not two specks.
 */
#include "core/base/buffer.h"
#include "core/base/text.h"
#include "core/profile/merge/parts.h"

#define LONGEST (INT64_C(1) << 61) /* so that times can be added */
enum { MAX_LISTED = 6 };

static int64_t bounded(int64_t time)
{
    return MIN(MAX(time, 0), LONGEST);
}

static int64_t length_of(const struct profile *profile)
{
    int64_t end = bounded(profile_fact_number(profile, FACT_DURATION_NS, 0));
    vec_each(event, &profile->events) {
        const struct samples *s = &event->samples;
        for (size_t row = 0; s->time && row < s->rows; row++) {
            int64_t lasts = s->duration ? bounded(s->duration[row]) : 1;
            end = MAX(end, bounded(s->time[row]) + lasts);
        }
    }
    vec_each(state, &profile->thread_states)
        end = MAX(end, bounded(state->time) + bounded(state->duration));
    return bounded(end);
}

/* INT64_MAX if unknown. */
static int64_t start_of(const struct part *part)
{
    int64_t start = profile_fact_number(part->copier.from, FACT_START_UNIX_NS, 0);
    return start > 0 ? start : INT64_MAX;
}

static int compare_starts(const void *left, const void *right)
{
    const struct part *a = *(struct part *const *)left, *b = *(struct part *const *)right;
    return start_of(a) != start_of(b) ? COMPARE(start_of(a), start_of(b)) : COMPARE(a, b);
}

static void tell_starts(struct merge *merge, struct part *const *parts, size_t count)
{
    SCOPED(buffer_free) struct buffer list = { 0 };
    for (size_t i = 0; i < MIN(count, (size_t)MAX_LISTED); i++)
        buffer_printf(&list, "%s%.100s at %s s", i ? ", " : "", parts[i]->name,
                      decimal_text(parts[i]->copier.time_shift / NS_PER_MS, 3).text);
    merge->builder.failed |= list.failed;
    merge_notice(merge, "The files follow each other on the timeline: %s%s.", buffer_text(&list),
                 count > MAX_LISTED ? ", and so on" : "");
}

void merge_clocks(struct merge *merge)
{
    SCOPED(vec_release) VEC(struct part *) timed = { 0 };
    vec_each(part, &merge->parts) {
        part->length = length_of(part->copier.from);
        merge->builder.failed |= part->length && !vec_push(&timed, part);
    }
    if (!timed.count)
        return;
    vec_sort(&timed, compare_starts);
    int64_t end = timed.items[0]->length;
    bool is_true_time = true;
    for (size_t i = 1; i < timed.count; i++) {
        struct part *part = timed.items[i], *before = timed.items[i - 1];
        int64_t distance = start_of(part) - start_of(before);
        bool overlaps = start_of(part) < INT64_MAX && distance < end - before->copier.time_shift;
        part->copier.time_shift = overlaps ? before->copier.time_shift + distance : end;
        is_true_time &= overlaps;
        end = bounded(MAX(end, part->copier.time_shift + part->length));
    }
    if (!is_true_time)
        tell_starts(merge, timed.items, timed.count);
    if (timed.count < merge->parts.count)
        return;
    builder_fact_number(&merge->builder, FACT_DURATION_NS, end);
    if (is_true_time && start_of(timed.items[0]) < INT64_MAX)
        builder_fact_number(&merge->builder, FACT_START_UNIX_NS, start_of(timed.items[0]));
}
