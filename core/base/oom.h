/* The one rule for running out of memory: every failed allocation is counted here, and the code
 * that hands a result to the user (a load, a command, a request, a recording) checks the count.
 *
 * A function that can return an error calls error_no_memory. One that cannot may continue with a
 * plainer name or a shorter line, since the count keeps that result from passing as complete. The
 * containers and error_no_memory count for you; wrap any other allocation in oom_check. Nothing
 * exits or jumps if memory runs out. */
#pragma once

#include "core/base/macros.h"

void oom_note(void);

/* Returns its argument, and counts a failure if that is NULL. */
static inline void *oom_check(void *allocated)
{
    if (!allocated)
        oom_note();
    return allocated;
}

/* The counts only grow, so compare them with their values from before the work. */
unsigned oom_thread_count(void);
unsigned oom_process_count(void);
