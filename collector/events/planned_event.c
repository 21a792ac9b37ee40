#include "collector/events/planned_event.h"

#include "collector/permissions/perf_access.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct perf_event_attr event_part_attr(const struct planned_event *event, size_t part)
{
    struct perf_event_attr attr = event->attr;
    const struct event_part *chosen = &event->spec.parts.items[part];
    attr.type = chosen->type;
    attr.config = chosen->config[0];
    attr.config1 = chosen->config[1];
    attr.config2 = chosen->config[2];
    if (event->uses_native_events && chosen->has_native) {
        attr.type = chosen->native_type;
        attr.config = chosen->native_config;
    }
    return attr;
}

static void apply_modifiers(struct perf_event_attr *attr, const struct event_spec *spec)
{
    const struct event_modifiers *given = &spec->modifiers;
    bool limited = event_has_levels(spec);
    attr->exclude_user = limited && !given->user;
    attr->exclude_kernel = limited && !given->kernel;
    attr->exclude_callchain_kernel =
        attr->exclude_kernel && attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    attr->exclude_hv = limited && !given->hypervisor;
    attr->exclude_host = given->guest && !given->host;
    attr->exclude_guest = !given->guest;
    attr->exclude_idle = given->not_idle;
    attr->pinned = given->pinned && !spec->joins_group;
    attr->precise_ip = given->max_precision ? MAX_PRECISION : given->precision;
}

static int probe_parts(const struct planned_event *event)
{
    for (size_t i = 0; i < event->spec.parts.count; i++) {
        struct perf_event_attr attr = event_part_attr(event, i);
        const u32_vec *cpus = &event->spec.parts.items[i].cpus;
        /* Closing a tracepoint takes tens of milliseconds, and root may open any. */
        if (event_is_tracepoint(&event->spec) && may_trace()) {
            attr.type = PERF_TYPE_SOFTWARE;
            attr.config = PERF_COUNT_SW_DUMMY;
        }
        int code = perf_probe(&attr, event->spec.whole_cpus_only ? -1 : 0,
                              cpus->count ? (int)cpus->items[0] : -1);
        if (code)
            return code;
    }
    return 0;
}

static bool exclude_kernel_mode(struct planned_event *event)
{
    const struct event_spec *spec = &event->spec;
    struct perf_event_attr *attr = &event->attr;
    if (event->kernel_denied || event_has_levels(spec) || event_needs_kernel(spec) ||
        spec->whole_cpus_only)
        return false;
    event->kernel_denied = true;
    attr->exclude_kernel = attr->exclude_hv = 1;
    attr->exclude_callchain_kernel = (attr->sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    return true;
}

/* Returns false if there is nothing left to relax. Each precision is tried with exclude_guest,
 * which Intel's PEBS needs, and then without it, since AMD's IBS and some other PMUs can exclude
 * nothing. */
static bool relax_attr(struct planned_event *event, int code)
{
    const struct event_modifiers *given = &event->spec.modifiers;
    struct perf_event_attr *attr = &event->attr;
    if (is_denial(code))
        return exclude_kernel_mode(event);
    if (code == ENOENT && !event->uses_native_events && event->spec.parts.items[0].has_native) {
        event->uses_native_events = true;
    } else if (attr->exclude_guest && !given->host) {
        attr->exclude_guest = false;
    } else if (given->max_precision && attr->precise_ip) {
        attr->precise_ip--;
        attr->exclude_guest = !given->guest;
    } else {
        return false;
    }
    return true;
}

struct planned_event event_plan(const struct event_spec *spec, struct perf_event_attr base)
{
    struct planned_event event = { *spec, base };
    event.attr = event_part_attr(&event, 0);
    event.attr.size = sizeof event.attr;
    event.attr.disabled = 1;
    apply_modifiers(&event.attr, spec);
    struct perf_event_attr asked = event.attr;
    while ((event.refusal = probe_parts(&event)) && relax_attr(&event, event.refusal))
        continue;
    if (event.refusal)
        event.attr = asked;
    /* A PMU that cannot exclude the kernel returns EINVAL, although the cause is permissions. */
    if (event.refusal == EINVAL && event.kernel_denied && event.attr.type >= PERF_TYPE_MAX)
        event.refusal = EACCES;
    return event;
}

bool explain_refusal(const struct planned_event *event, const char *verb, struct error *err)
{
    const struct event_spec *spec = &event->spec;
    int code = event->refusal;
    if (is_denial(code)) {
        int level = event->attr.sample_type & PERF_SAMPLE_RAW ? -1 : spec->whole_cpus_only ? 0 : 1;
        error_set(err, code, "the event %s", spec->name);
        explain_level(level, err);
        return error_append(err, "%s", spec->modifiers.kernel ? "; or drop :k" : "");
    }
    error_set(err, code, "the kernel refuses to %s the event %s (%s)", verb, spec->name,
              strerror(code));
    if (spec->modifiers.precision && code == EINVAL && event->kernel_denied)
        return error_append(err,
                            "; AMD processors cannot be precise while the kernel is left out, "
                            "so try it without :p, or %s",
                            remedy_for_level(1).text);
    if (spec->modifiers.precision && code != ENOENT)
        return error_append(err, "; this processor may not be that precise, so try it without :p");
    if (event->attr.type >= PERF_TYPE_MAX && event->attr.sample_period)
        return error_append(err, "; some PMUs can only count, as with `hearth stat -e`");
    if (!event_is_hardware(spec))
        return error_append(err, "; `hearth list` shows what this machine has");
    return error_append(err, "; this processor has no such counter, or a virtual machine hides it; "
                             "use -e cpu-clock, or see `hearth list`");
}

void event_counted_name(const struct planned_event *event, char name[EVENT_NAME_SIZE])
{
    const struct event_spec *spec = &event->spec;
    /* A clock counts all of a task's time, wherever its samples may fall. */
    bool is_partial = event->kernel_denied && !event_is_clock(spec) && !event_is_tracepoint(spec);
    snprintf(name, EVENT_NAME_SIZE, "%.*s%s", EVENT_NAME_SIZE - 3, spec->name,
             !is_partial                 ? ""
             : strpbrk(spec->name, ":/") ? "u"
                                         : ":u");
}
