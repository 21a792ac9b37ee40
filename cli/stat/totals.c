#include "cli/stat/totals.h"

#include "cli/base/command.h"
#include "collector/permissions/perf_access.h"

#include <string.h>

static void describe_attrs(const struct planned_event *event)
{
    for (size_t i = 0; i < event->spec.parts.count; i++) {
        struct perf_event_attr attr = event_part_attr(event, i);
        say("%s: type=%u config=%#llx config1=%#llx config2=%#llx exclude_user=%d "
            "exclude_kernel=%d exclude_hv=%d exclude_idle=%d exclude_host=%d precise_ip=%d "
            "pinned=%d%s%s",
            event->spec.name, attr.type, attr.config, attr.config1, attr.config2,
            (int)attr.exclude_user, (int)attr.exclude_kernel, (int)attr.exclude_hv,
            (int)attr.exclude_idle, (int)attr.exclude_host, (int)attr.precise_ip, (int)attr.pinned,
            event->refusal ? ": " : "", event->refusal ? strerror(event->refusal) : "");
    }
}

static bool rusage_can_count(const struct stat_settings *settings, const struct event_spec *spec)
{
    const struct event_part *part = &spec->parts.items[0];
    return part->type == PERF_TYPE_SOFTWARE && part->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES &&
           settings->target.kind == TARGET_COMMAND && !settings->interval_ns &&
           !settings->delay_ns && !settings->timeout_ns && !settings->target.no_inherit;
}

bool totals_plan(struct totals *totals, const struct stat_settings *settings, struct error *err)
{
    totals->settings = settings;
    int code = settings->events.count ? probe_access(ACCESS_OWN_TASKS) : 0;
    if (code)
        return explain_no_access(code, err);
    code = settings->target.kind == TARGET_CPUS ? probe_access(ACCESS_WHOLE_CPUS) : 0;
    if (code)
        return explain_no_cpu_access(code, err);
    if (!vec_resize(&totals->rows, settings->events.count) ||
        !vec_resize(&totals->means, settings->events.count))
        return error_no_memory(err);
    for (size_t i = 0; i < settings->events.count; i++) {
        const struct event_spec *spec = &settings->events.items[i];
        if (!counters_plan(&totals->counters, spec))
            return error_no_memory(err);
        const struct planned_event *event = &vec_last(&totals->counters.events);
        if (settings->verbose)
            describe_attrs(event);
        /* Switches and migrations are in the default list, so a denial must not fail the rest. */
        bool is_default_event = event_needs_kernel(spec) && !event_is_tracepoint(spec);
        if (is_denial(event->refusal) && !is_default_event)
            return explain_refusal(event, "count", err);
        event_counted_name(event, totals->rows.items[i].name);
        totals->rows.items[i].from_rusage = event->refusal && rusage_can_count(settings, spec);
    }
    return true;
}

void totals_free(struct totals *totals)
{
    counters_free(&totals->counters);
    vec_free(&totals->rows);
    vec_free(&totals->means);
}

static void add_reading(struct totals *totals, size_t index, struct reading reading)
{
    struct totals_row *row = &totals->rows.items[index];
    double scale = totals->counters.events.items[index].spec.scale;
    struct count count =
        count_from_reading(row->name, reading.value, reading.enabled_ns, reading.running_ns);
    if (totals->settings->no_scale)
        count.value = (double)reading.value;
    if (count.state == COUNT_KNOWN)
        spread_add(&row->value, count.value * (scale > 0 ? scale : 1));
    spread_add(&row->running_ns, (double)reading.running_ns);
    spread_add(&row->running_share, count.running_share);
}

void totals_add(struct totals *totals, const struct reading *readings, int64_t elapsed_ns,
                const struct launch *ended)
{
    spread_add(&totals->elapsed_ns, (double)elapsed_ns);
    if (ended) {
        spread_add(&totals->user_ns, (double)ended->user_time_ns);
        spread_add(&totals->system_ns, (double)ended->system_time_ns);
        if (ended->peak_rss > totals->peak_rss) {
            totals->peak_rss = ended->peak_rss;
            totals->peak_is_bound = !launch_knows_peak(ended);
        }
    }
    for (size_t i = 0; i < totals->rows.count; i++) {
        const struct totals_row *row = &totals->rows.items[i];
        if (row->from_rusage && ended) {
            uint64_t ran = (uint64_t)(ended->user_time_ns + ended->system_time_ns);
            add_reading(totals, i, (struct reading){ ended->context_switches, ran, ran });
        } else if (!totals->counters.events.items[i].refusal) {
            add_reading(totals, i, readings[i]);
        }
        enum count_state state = row->value.count        ? COUNT_KNOWN
                                 : row->running_ns.count ? COUNT_NOT_COUNTED
                                                         : COUNT_NOT_SUPPORTED;
        totals->means.items[i] =
            (struct count){ row->name, state, row->value.mean, row->running_share.mean };
    }
}

void totals_clear(struct totals *totals)
{
    totals->elapsed_ns = totals->user_ns = totals->system_ns = (struct spread){ 0 };
    vec_each(row, &totals->rows)
        row->value = row->running_ns = row->running_share = (struct spread){ 0 };
}

struct counts totals_counts(const struct totals *totals)
{
    return (struct counts){ totals->means.items, totals->means.count, totals->elapsed_ns.mean };
}
