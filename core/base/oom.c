#include "core/base/oom.h"

#include <stdatomic.h>

/* NOLINTBEGIN(*-avoid-non-const-global-variables): memory belongs to the whole process */
static _Thread_local unsigned thread_count;
static atomic_uint process_count;
/* NOLINTEND(*-avoid-non-const-global-variables) */

void oom_note(void)
{
    thread_count++;
    process_count++;
}

unsigned oom_thread_count(void)
{
    return thread_count;
}

unsigned oom_process_count(void)
{
    return process_count;
}
