#include "core/query/views/time/loss_marks.h"

#include "core/profile/losses.h"
#include "core/query/states/wall_events.h"

static int compare_marks(const void *left, const void *right)
{
    const struct loss_mark *a = left, *b = right;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->span.from, b->span.from);
}

static void join_neighbours(loss_marks *marks, int64_t grain)
{
    size_t kept = 0;
    vec_each(mark, marks) {
        struct loss_mark *last = kept ? &marks->items[kept - 1] : NULL;
        if (last && last->kind == mark->kind && mark->span.from - last->span.to < grain) {
            last->span.to = MAX(last->span.to, mark->span.to);
            last->amount = MIN(last->amount + mark->amount, LATEST_TIME);
        } else {
            marks->items[kept++] = *mark;
        }
    }
    marks->count = kept;
}

bool loss_marks_find(loss_marks *marks, const struct timed_rows *timed, struct time_span window,
                     int64_t grain)
{
    const struct profile *profile = timed->tree.profile;
    if (event_is_off_cpu(profile, timed->tree.event)) /* it is not made of samples */
        return true;
    vec_each(loss, &profile->losses) {
        bool is_of_samples = loss->kind == LOSS_SAMPLES || loss->kind == LOSS_THROTTLED_NS;
        if (!is_of_samples || loss->amount <= 0 || loss->time <= 0)
            continue;
        struct loss_mark mark = {
            .kind = loss->kind,
            .span = { MIN(loss_start(loss), timed->duration), MIN(loss->time, timed->duration) },
            .amount = MIN(loss->amount, LATEST_TIME),
        };
        if (mark.span.to >= window.from && mark.span.from <= window.to && !vec_push(marks, mark))
            return false;
    }
    vec_sort(marks, compare_marks);
    join_neighbours(marks, grain);
    return true;
}

void loss_marks_write(const loss_marks *marks, struct json_writer *json)
{
    jw_array(json, "losses");
    vec_each(mark, marks) {
        jw_object(json, NULL);
        jw_string(json, "kind", mark->kind == LOSS_SAMPLES ? "lost" : "throttled");
        write_span(json, "span_ns", mark->span);
        jw_int(json, "amount", mark->amount);
        jw_end_object(json);
    }
    jw_end_array(json);
}
