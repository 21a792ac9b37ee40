#include "collector/sources/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12 on, a thread that asks for short time slices gets a busy CPU sooner. */
void priority_wake_promptly(void)
{
    enum { SHORTEST_SLICE_NS = 100 * 1000 };
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = { 0 };
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) == 0 && attr.policy == SCHED_OTHER) {
        attr.runtime = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

void priority_raise(void)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
}

bool priority_try_realtime(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) == 0)
        return true;
    priority_raise();
    priority_wake_promptly();
    return false;
}
