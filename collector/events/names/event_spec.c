#include "collector/events/names/event_spec.h"

#include "collector/events/names/generic_events.h"

#include <linux/perf_event.h>
#include <string.h>

void event_spec_free(struct event_spec *spec)
{
    vec_each(part, &spec->parts)
        vec_free(&part->cpus);
    vec_free(&spec->parts);
    buffer_free(&spec->format);
}

void event_list_free(struct event_list *list)
{
    vec_each(spec, list)
        event_spec_free(spec);
    vec_free(list);
}

bool event_add_part(struct event_spec *spec, uint32_t type, const uint64_t config[CONFIG_WORDS],
                    const u32_vec *cpus)
{
    if (!vec_push(&spec->parts, (struct event_part){ type }))
        return false;
    struct event_part *part = &vec_last(&spec->parts);
    memcpy(part->config, config, sizeof part->config);
    for (size_t i = 0; cpus && i < cpus->count; i++)
        if (!vec_push(&part->cpus, cpus->items[i]))
            return false;
    return true;
}

/* The upper half of a generic event's config names the PMU of a hybrid CPU. */
static bool is(const struct event_spec *spec, uint32_t type, uint32_t config)
{
    return spec->parts.items[0].type == type && (uint32_t)spec->parts.items[0].config[0] == config;
}

bool event_is_clock(const struct event_spec *spec)
{
    return is(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
           is(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_cycles(const struct event_spec *spec)
{
    return is(spec, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

bool event_is_tracepoint(const struct event_spec *spec)
{
    return spec->parts.items[0].type == PERF_TYPE_TRACEPOINT;
}

bool event_is_hardware(const struct event_spec *spec)
{
    return spec->parts.items[0].type != PERF_TYPE_SOFTWARE && !event_is_tracepoint(spec);
}

bool event_needs_kernel(const struct event_spec *spec)
{
    /* The tracepoints of system calls are charged to the code that made the call. */
    if (event_is_tracepoint(spec))
        return strncmp(spec->name, "syscalls:", strlen("syscalls:")) != 0;
    return is(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is(spec, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS) ||
           is(spec, PERF_TYPE_SOFTWARE, COUNT_SW_CGROUP_SWITCHES);
}

bool event_has_levels(const struct event_spec *spec)
{
    return spec->modifiers.user || spec->modifiers.kernel || spec->modifiers.hypervisor;
}

struct trace_format event_format(const struct event_spec *spec)
{
    return (struct trace_format){ .text = spec->format.data,
                                  .size = spec->format.size,
                                  .long_size = sizeof(long),
                                  .is_trusted = true };
}
