#include "cli/counting/uncounted.h"

#include "cli/base/command.h"
#include "collector/events/access.h"
#include "collector/process/proc_scan.h"
#include "core/base/text.h"

#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

/* An inherited event hangs up once its task and all heirs have exited. It can be polled only while
 * it is mapped, and mapped only if it is bound to a CPU. */
void family_watch_begin(struct family_watch *watch, pid_t command)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1 };
    int fd = perf_open(&attr, command, sched_getcpu(), 0);
    if (fd < 0)
        return;
    void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        close(fd);
    else
        *watch = (struct family_watch){ fd, page };
}

void family_watch_end(struct family_watch *watch)
{
    if (!watch->page)
        return;
    munmap(watch->page, (size_t)getpagesize());
    close(watch->fd);
}

void say_refused_children(const u32_vec *pids)
{
    if (!pids->count)
        return;
    SCOPED(buffer_free) struct buffer names = { 0 };
    proc_describe_processes(&names, pids);
    say("the kernel does not let this user count some child processes: %s; %s", buffer_text(&names),
        remedy_for_capability(CAP_SYS_PTRACE).text);
}

/* The counters end a little before a process does, so they may miss system time for that reason,
 * but never user time. */
void say_if_time_was_hidden(const struct launch *ended, int64_t counted_ns)
{
    static const int64_t least_ns = 20 * NS_PER_MS;
    int64_t used_ns = ended->user_time_ns + ended->system_time_ns;
    int64_t expected_ns = ended->user_time_ns / 10 * 9 + ended->system_time_ns / 4;
    if (counted_ns + least_ns < expected_ns)
        say("the counts cover only %s of the command's %s of CPU time. The kernel stops counting "
            "when a process runs a program that is setuid or setgid, has file capabilities or is "
            "not readable; `%shearth stat -a` counts every process",
            duration_text((double)counted_ns).text, duration_text((double)used_ns).text,
            geteuid() ? "sudo " : "");
}

void say_if_children_run_on(const struct family_watch *watch)
{
    if (watch->page && poll(&(struct pollfd){ watch->fd, POLLIN }, 1, 0) == 0)
        say("the command has ended, but child processes run on and are counted only until now; "
            "keep it in the foreground until its work is done, or attach to them with -p");
}
