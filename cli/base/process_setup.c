#include "cli/base/process_setup.h"

#include "cli/base/signals.h"

#include <malloc.h>
#include <sys/resource.h>

void raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void prepare_process_for_recording(void)
{
    enum { HEAP_KEPT = 16 << 20, HEAP_STEP = 1 << 20 };
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    /* Stack copies come and go in bursts; giving their pages back each time costs more than
     * unwinding them. */
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT);
    /* A thread's heap otherwise grows by a system call for each copy. */
    mallopt(M_TOP_PAD, HEAP_STEP);
    signals_survive_io_faults();
}
