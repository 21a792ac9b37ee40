#include "core/query/states/idle.h"

#include <string.h>

/* An imported thread may have tid 0 only because it has none. */
bool thread_is_idle_task(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    return !thread->tid && strncmp(profile_string(profile, thread->name), "swapper", 7) == 0;
}

void rows_drop_idle(const struct profile *profile, const struct samples *samples, u32_vec *rows)
{
    size_t kept = 0;
    vec_each(row, rows)
        if (!samples->thread || !thread_is_idle_task(profile, samples->thread[*row]))
            rows->items[kept++] = *row;
    rows->count = kept;
}
