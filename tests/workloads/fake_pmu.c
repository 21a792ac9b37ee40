/* Preloaded, it answers perf_event_open for hardware events as the PMU in FAKE_PMU would, and
 * counts with cpu-clock. Each sampled event that it accepts is printed.
 *
 *   amd    precise up to 2, through IBS, which can exclude nothing
 *   intel  precise up to 2, with any exclusion
 *   arm    takes no PMU's type in a generic event, and has PMUs of types 80 and 81
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refusal_of(const struct perf_event_attr *attr)
{
    const char *pmu = getenv("FAKE_PMU");
    if (!pmu)
        return ENOENT;
    if (strcmp(pmu, "arm") == 0)
        return attr->type == PERF_TYPE_HARDWARE && attr->config >> 32 ? ENOENT : 0;
    if (attr->precise_ip > 2)
        return EOPNOTSUPP;
    int excludes = attr->exclude_guest || attr->exclude_kernel || attr->exclude_hv;
    return strcmp(pmu, "amd") == 0 && attr->precise_ip && excludes ? EINVAL : 0;
}

long syscall(long number, ...) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long args[6];
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    for (int i = 1; i < 6; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    const struct perf_event_attr *asked = first;
    if (number != SYS_perf_event_open || asked->type == PERF_TYPE_SOFTWARE)
        return real(number, first, args[1], args[2], args[3], args[4], args[5]);

    /* The kernel checks rights before it asks the PMU. */
    struct perf_event_attr clock = *asked;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = PERF_COUNT_SW_CPU_CLOCK;
    long fd = real(number, &clock, args[1], args[2], args[3], args[4]);
    if (fd >= 0 && refusal_of(asked)) {
        close((int)fd);
        errno = refusal_of(asked);
        return -1;
    }
    if (fd >= 0 && asked->sample_period)
        fprintf(stderr, "sampled: type=%u config=%#llx precise=%d exclude_guest=%d\n", asked->type,
                asked->config, (int)asked->precise_ip, (int)asked->exclude_guest);
    return fd;
}
