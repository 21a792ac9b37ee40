#include "cli/base/signals.h"

#include <sys/auxv.h>
#include <sys/mman.h>

void signals_block(struct signals *signals)
{
    sigemptyset(&signals->watched);
    sigaddset(&signals->watched, SIGINT);
    sigaddset(&signals->watched, SIGTERM);
    sigaddset(&signals->watched, SIGCHLD);
    sigaddset(&signals->watched, SIGUSR1);
    sigaddset(&signals->watched, SIGUSR2);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as nohup sets */
        sigaddset(&signals->watched, SIGHUP);
    signal(SIGCHLD, SIG_DFL); /* if ignored, the command's status would be lost */
    sigprocmask(SIG_BLOCK, &signals->watched, &signals->original_mask);
}

void signals_restore(const struct signals *signals)
{
    while (sigtimedwait(&signals->watched, NULL, &(struct timespec){ 0 }) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

struct interruption signals_wait(const struct signals *signals, int64_t timeout_ns)
{
    struct timespec timeout = { timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND };
    siginfo_t info;
    int number = sigtimedwait(&signals->watched, &info, &timeout);
    if (number <= 0 || number == SIGCHLD || number == SIGUSR1 || number == SIGUSR2)
        return (struct interruption){ .pauses = number == SIGUSR1, .resumes = number == SIGUSR2 };
    return (struct interruption){ number, info.si_code == SI_KERNEL };
}

/* The reader then sees zeros, and afterwards notices that the file changed. */
static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    size_t page_size = getauxval(AT_PAGESZ);
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
    if (info->si_code == BUS_ADRERR && mmap(page, page_size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void signals_survive_io_faults(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigaction on_bus_error = { .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO };
    sigaction(SIGBUS, &on_bus_error, NULL);
}
