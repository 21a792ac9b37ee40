#include "cli/recording/ending.h"

#include "cli/base/command.h"
#include "core/base/io.h"

static const int64_t terminate_grace_ns = 5 * NS_PER_SECOND;

struct interruption wait_for_command(struct launch *launch, const struct signals *signals,
                                     int64_t patience_ns)
{
    struct interruption interruption = { 0 };
    for (int64_t began = monotonic_ns(), left; launch_running(launch) && !interruption.number &&
                                               (left = patience_ns - (monotonic_ns() - began)) > 0;)
        interruption = signals_wait(signals, MIN(left, NS_PER_SECOND));
    return interruption;
}

int end_command(struct launch *launch, const struct signals *signals,
                struct interruption interruption)
{
    if (!launch_running(launch))
        return launch->status;
    if (interruption.number) {
        if (!interruption.from_terminal)
            kill(launch->pid, interruption.number);
        wait_for_command(launch, signals, INTERRUPT_GRACE_NS);
    }
    if (launch_running(launch)) {
        kill(launch->pid, SIGTERM);
        wait_for_command(launch, signals, terminate_grace_ns);
    }
    if (launch_running(launch)) {
        say("%s (pid %d) ignores SIGTERM and is left running", launch->name, launch->pid);
        return interruption.number ? EXIT_SIGNALLED + interruption.number : 0;
    }
    return interruption.number ? launch->status : 0;
}
