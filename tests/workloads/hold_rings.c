/* Uses up this user's allowance of locked memory for perf rings, as another profiler would, then
 * prints "holding" and waits to be killed. Run it with `ulimit -l 0`. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1 };
    for (long pages = 128; pages > 0;) {
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
        if (mmap(NULL, (pages + 1) * getpagesize(), PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
            pages /= 2;
        close(fd);
    }
    dprintf(STDOUT_FILENO, "holding\n");
    return pause();
}
