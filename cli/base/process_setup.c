#include "cli/base/process_setup.h"

#include "cli/base/signals.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

static struct {
    sigset_t blocked, ignored;
    struct rlimit limits[RLIM_NLIMITS];
} inherited;

void save_inherited_state(void)
{
    /* Each is opened in the wrong direction, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    sigprocmask(SIG_SETMASK, NULL, &inherited.blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inherited.ignored, number);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &inherited.limits[resource]);
}

void restore_inherited_state(void)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        setrlimit(resource, &inherited.limits[resource]);
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inherited.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
}

void raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void prepare_process_for_recording(void)
{
    enum { HEAP_KEPT = 16 << 20, HEAP_STEP = 1 << 20, LARGEST_IN_HEAP = 3 << 20 };
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    /* Stack copies come and go in bursts; giving their pages back each time costs more than
     * unwinding them. */
    mallopt(M_TRIM_THRESHOLD, HEAP_KEPT);
    /* Each of BPF's long copies would otherwise be a new mapping. */
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    /* A thread's heap otherwise grows by a system call for each copy. */
    mallopt(M_TOP_PAD, HEAP_STEP);
    signals_survive_io_faults();
}
