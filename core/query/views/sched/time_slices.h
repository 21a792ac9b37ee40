/* Time slices: each run of a thread on a CPU, with the wait before it. All figures of `sched
 * latency` and `sched timehist` are computed from these. */
#pragma once

#include "core/query/select/selection.h"
#include "core/query/states/intervals.h"

#define NOT_MEASURED INT64_C(-1)

struct time_slice {
    int64_t start, end;
    int64_t wait;      /* since the end of the thread's last slice, or NOT_MEASURED */
    int64_t delay;     /* the last part of that, for which it was runnable; or NOT_MEASURED */
    uint32_t lifetime; /* numbers the threads from 0; a reused tid gets a new number */
    thread_id thread;
    uint32_t cpu;
    uint32_t next_kind; /* an enum thread_state_kind, or 0 if the thread exited */
    stack_id next_stack;
    bool is_switch;    /* it follows a recorded wait, so `start` is a real switch */
    bool is_migration; /* the last slice was on another CPU */
};

/* Returns false if memory runs out. */
typedef bool time_slice_visitor(void *context, const struct time_slice *slice);

/* What a visit found besides the slices. */
struct sched_totals {
    int64_t start, end; /* of all states */
    int64_t gap_ns;     /* in the selection, summed over threads */
};

/* Visits the selected slices, one thread at a time and in time order. A slice is selected if its
 * thread and CPU are, and if it overlaps the time range. It is not clipped. Fails as schedule_check
 * does. */
bool time_slices_visit(const struct profile *profile, const struct selection *selection,
                       time_slice_visitor *visit, void *context, struct sched_totals *totals,
                       struct error *err) MUST_CHECK;

/* Returns how much of a span is in the selected time. */
int64_t selected_length(const struct selection *selection, int64_t start, int64_t end);
bool selection_has_time(const struct selection *selection, int64_t time);
bool schedule_has_cpus(const struct profile *profile);
/* Fails with EINVAL if the profile has no thread states, or lacks the CPUs that are selected. */
bool schedule_check(const struct profile *profile, const struct selection *selection,
                    struct error *err) MUST_CHECK;

/* Saturates at INT64_MAX, which only a damaged file can reach. */
static inline void add_ns(int64_t *sum, int64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = INT64_MAX;
}
