#include "collector/events/event_names.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} known_events[] = {
    { "cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
    { "instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
    { "cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
    { "cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
    { "branch-instructions", "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
    { "branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
    { "cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
    { "task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
    { "page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
    { "minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
    { "major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
};

static bool is_named(const char *name, const char *text, size_t length)
{
    return name && strlen(name) == length && strncmp(name, text, length) == 0;
}

bool event_spec_parse(struct event_spec *spec, const char *text, struct error *err)
{
    if (strchr(text, ','))
        return error_set(err, EINVAL, "a recording has one event, and '%s' names several", text);
    size_t length = strcspn(text, ":");
    const char *modifiers = text + length + (text[length] == ':');
    for (size_t i = 0; i < COUNT_OF(known_events); i++) {
        if (!is_named(known_events[i].name, text, length) &&
            !is_named(known_events[i].alias, text, length))
            continue;
        if (modifiers[strspn(modifiers, "uk")])
            return error_set(err, EINVAL, "unknown modifier in '%s'; use :u or :k", text);
        bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
        *spec = (struct event_spec){ "", known_events[i].type, known_events[i].config,
                                     user && !kernel, kernel && !user };
        snprintf(spec->name, sizeof spec->name, "%s", text);
        return true;
    }
    error_set(err, EINVAL, "unknown event '%s'; choose from", text);
    for (size_t i = 0; i < COUNT_OF(known_events); i++)
        error_append(err, "%s %s", i ? "," : "", known_events[i].name);
    return false;
}

bool event_is_clock(const struct event_spec *spec)
{
    return spec->type == PERF_TYPE_SOFTWARE &&
           (spec->config == PERF_COUNT_SW_CPU_CLOCK || spec->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_cycles(const struct event_spec *spec)
{
    return spec->type == PERF_TYPE_HARDWARE && spec->config == PERF_COUNT_HW_CPU_CYCLES;
}

void event_use_cpu_clock(struct event_spec *spec)
{
    spec->type = PERF_TYPE_SOFTWARE;
    spec->config = PERF_COUNT_SW_CPU_CLOCK;
    snprintf(spec->name, sizeof spec->name, "cpu-clock%s",
             spec->user_only     ? ":u"
             : spec->kernel_only ? ":k"
                                 : "");
}
