/* Each turn that a thread had on a CPU, with the wait before it. Every figure of `sched latency`
 * and `sched timehist` comes from these. */
#pragma once

#include "core/query/intervals.h"
#include "core/query/selection.h"

#define NOT_MEASURED INT64_C(-1)

struct turn {
    int64_t start, end;
    int64_t wait;  /* since the end of the thread's last turn, or NOT_MEASURED */
    int64_t delay; /* the last part of that, for which it was runnable; or NOT_MEASURED */
    uint32_t life; /* numbers the threads from 0: a tid that is used again is another life */
    thread_id thread;
    uint32_t cpu;
    uint32_t next_kind; /* an enum thread_state_kind, or 0 if the thread exited */
    stack_id next_stack;
    bool is_switch;    /* it ends a recorded wait, so its start is that of the turn */
    bool is_migration; /* the last turn was on another CPU */
};

/* False when memory runs out. */
typedef bool turn_visitor(void *context, const struct turn *turn);

/* What a walk found besides the turns. */
struct turn_survey {
    int64_t start, end; /* of all states */
    int64_t gap_ns;     /* in the selection, summed over threads */
};

/* Visits the selected turns, life by life and each life's in order. A turn is selected if its
 * thread and CPU are and it touches the time range; it is not clipped. Fails with EINVAL if the
 * profile has no thread states. */
bool turns_visit(const struct profile *profile, const struct selection *selection,
                 turn_visitor *visit, void *context, struct turn_survey *survey, struct error *err)
    MUST_CHECK;

/* How much of a span lies in the selected time. */
int64_t selected_length(const struct selection *selection, int64_t start, int64_t end);
bool selection_has_time(const struct selection *selection, int64_t time);
bool schedule_has_cpus(const struct profile *profile);

/* Stops at the largest number, which only a damaged file can reach. */
static inline void add_ns(int64_t *sum, int64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = INT64_MAX;
}
