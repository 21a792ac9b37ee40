#include "core/query/views/summary/heap_findings.h"

#include "core/base/text.h"
#include "core/profile/heap.h"

/* A program's code and libraries take this much by themselves. */
static const int64_t usual_other_bytes = 32 << 20;

struct peaks {
    int64_t rss, heap;
};

bool notice_unexplained_rss(const struct assessment *a)
{
    const struct profile *profile = a->profile;
    if (!heap_event(profile, MEASURES_ALLOCATED_BYTES))
        return true;
    SCOPED(free_pointer)
    struct peaks *by_process = calloc(profile->processes.count, sizeof *by_process);
    if (!by_process)
        return false;
    vec_each(gauge, &profile->gauges) {
        struct peaks *own = &by_process[gauge->process];
        own->rss = gauge->kind == GAUGE_RSS ? MAX(own->rss, gauge->value) : own->rss;
        own->heap = gauge->kind == GAUGE_HEAP ? MAX(own->heap, gauge->value) : own->heap;
    }
    process_id worst = 0;
    int64_t largest = usual_other_bytes;
    for (process_id id = 1; id < profile->processes.count; id++) {
        int64_t other = by_process[id].rss - by_process[id].heap;
        if (other > largest && other > by_process[id].heap / 2) {
            largest = other;
            worst = id;
        }
    }
    if (!worst)
        return true;
    const struct process *process = &profile->processes.items[worst];
    struct finding f = { 0 };
    APPEND(f.text,
           "The heap does not explain the RSS of %.40s (pid %u): it was at most %s, while the RSS "
           "reached %s. The rest may be mapped files, stacks, memory inherited through a fork, or "
           "freed memory that the allocator keeps.",
           profile_string(profile, process->name), process->pid,
           size_text((uint64_t)by_process[worst].heap).text,
           size_text((uint64_t)by_process[worst].rss).text);
    return add_notice(a->quality, "rss_beyond_heap", f.text,
                      "`pmap -x PID` divides the RSS by mapping, and -e page-faults shows what "
                      "first touches memory.");
}
