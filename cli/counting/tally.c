#include "cli/counting/tally.h"

#include "cli/base/command.h"
#include "collector/events/access.h"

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
           !settings->delay_ns && !settings->timeout_ns && !settings->no_inherit;
}

bool tally_plan(struct tally *tally, const struct stat_settings *settings, struct error *err)
{
    tally->settings = settings;
    int code = settings->events.count ? probe_access(ACCESS_OWN_TASKS) : 0;
    if (code)
        return explain_no_access(code, err);
    if (settings->target.kind == TARGET_CPUS && (code = probe_access(ACCESS_WHOLE_CPUS)))
        return explain_no_cpu_access(code, err);
    if (!vec_resize(&tally->rows, settings->events.count) ||
        !vec_resize(&tally->means, settings->events.count))
        return error_no_memory(err);
    for (size_t i = 0; i < settings->events.count; i++) {
        const struct event_spec *spec = &settings->events.items[i];
        if (!counters_plan(&tally->counters, spec))
            return error_no_memory(err);
        const struct planned_event *event = &vec_last(&tally->counters.events);
        if (settings->verbose)
            describe_attrs(event);
        /* Switches and migrations are in everybody's list, and must not fail the rest. */
        bool is_everyday = event_needs_kernel(spec) && !event_is_tracepoint(spec);
        if (is_denial(event->refusal) && !is_everyday)
            return explain_refusal(event, "count", err);
        event_counted_name(event, tally->rows.items[i].name);
        tally->rows.items[i].from_rusage = event->refusal && rusage_can_count(settings, spec);
    }
    return true;
}

void tally_free(struct tally *tally)
{
    counters_free(&tally->counters);
    vec_free(&tally->rows);
    vec_free(&tally->means);
}

static void add_reading(struct tally *tally, size_t index, struct reading reading)
{
    struct tally_row *row = &tally->rows.items[index];
    double scale = tally->counters.events.items[index].spec.scale;
    struct count count =
        count_from_reading(row->name, reading.value, reading.enabled_ns, reading.running_ns);
    if (tally->settings->no_scale)
        count.value = (double)reading.value;
    if (count.state == COUNT_KNOWN)
        spread_add(&row->value, count.value * (scale > 0 ? scale : 1));
    spread_add(&row->running_ns, (double)reading.running_ns);
    spread_add(&row->running_share, count.running_share);
}

void tally_add(struct tally *tally, const struct reading *readings, int64_t elapsed_ns,
               const struct launch *ended)
{
    spread_add(&tally->elapsed_ns, (double)elapsed_ns);
    if (ended) {
        spread_add(&tally->user_ns, (double)ended->user_time_ns);
        spread_add(&tally->system_ns, (double)ended->system_time_ns);
    }
    for (size_t i = 0; i < tally->rows.count; i++) {
        const struct tally_row *row = &tally->rows.items[i];
        if (row->from_rusage && ended) {
            uint64_t ran = (uint64_t)(ended->user_time_ns + ended->system_time_ns);
            add_reading(tally, i, (struct reading){ ended->context_switches, ran, ran });
        } else if (!tally->counters.events.items[i].refusal) {
            add_reading(tally, i, readings[i]);
        }
        enum count_state state = row->value.count        ? COUNT_KNOWN
                                 : row->running_ns.count ? COUNT_NOT_COUNTED
                                                         : COUNT_NOT_SUPPORTED;
        tally->means.items[i] =
            (struct count){ row->name, state, row->value.mean, row->running_share.mean };
    }
}

void tally_clear(struct tally *tally)
{
    tally->elapsed_ns = tally->user_ns = tally->system_ns = (struct spread){ 0 };
    vec_each(row, &tally->rows)
        row->value = row->running_ns = row->running_share = (struct spread){ 0 };
}

struct counts tally_counts(const struct tally *tally)
{
    return (struct counts){ tally->means.items, tally->means.count, tally->elapsed_ns.mean };
}
