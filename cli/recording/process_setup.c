#include "cli/recording/process_setup.h"

#include "cli/recording/signals.h"

#include <malloc.h>
#include <sys/resource.h>

void raise_process_limits(void)
{
    const int limits[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i], &limit) == 0)
            setrlimit(limits[i], &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    }
}

void prepare_process_for_recording(void)
{
    enum { HEAP_KEPT = 16 << 20 };
    raise_process_limits();
    /* Stack copies come and go in bursts; giving their pages back each time costs more than
     * unwinding them. */
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT);
    signals_survive_io_faults();
}
