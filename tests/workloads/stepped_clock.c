/* Preloaded. The time of day is off by the seconds in the file that CLOCK_STEP_FILE names. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    const char *path = clock == CLOCK_REALTIME ? getenv("CLOCK_STEP_FILE") : NULL;
    char text[32] = "";
    int fd = path ? open(path, O_RDONLY) : -1;
    if (fd >= 0) {
        (void)!read(fd, text, sizeof text - 1);
        close(fd);
    }
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += strtol(text, NULL, 10);
    return result;
}
