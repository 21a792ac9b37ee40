/* When samples were lost, and when the kernel throttled sampling, for drawing on a time axis. */
#pragma once

#include "core/query/views/time/timed_rows.h"

struct loss_mark {
    enum loss_kind kind;
    struct time_span span;
    int64_t amount;
};

typedef VEC(struct loss_mark) loss_marks;

/* Finds the losses that touch the window, by kind and then in time order. Those of a kind that are
 * less than `grain` apart become one mark. Returns false if memory runs out. */
bool loss_marks_find(loss_marks *marks, const struct timed_rows *timed, struct time_span window,
                     int64_t grain) MUST_CHECK;
/* Writes the member `losses`. */
void loss_marks_write(const loss_marks *marks, struct json_writer *json);
