#include "cli/stat/table.h"

#include "cli/base/command.h"

#include "collector/permissions/perf_access.h"
#include "core/base/text.h"

#include <inttypes.h>

static const int64_t no_interval = -1;

static const char *unit_of(const struct totals *totals, size_t index, const char *clock_unit)
{
    const struct event_spec *spec = &totals->counters.events.items[index].spec;
    return event_is_clock(spec) ? clock_unit : spec->unit;
}

static struct short_text value_text(const struct totals *totals, size_t index)
{
    const struct count *count = &totals->means.items[index];
    const struct event_spec *spec = &totals->counters.events.items[index].spec;
    if (count->state != COUNT_KNOWN)
        return count->state == COUNT_NOT_COUNTED ? (struct short_text){ "<not counted>" }
                                                 : (struct short_text){ "<not supported>" };
    bool has_fraction = event_is_clock(spec) || spec->scale != floor(spec->scale);
    double value = fmin(event_is_clock(spec) ? count->value / 1e6 : count->value, 9e18);
    int64_t hundredths = has_fraction ? llround(fmin(value, 9e16) * 100) : 0;
    int64_t whole = has_fraction ? hundredths / 100 : llround(value);
    struct short_text text =
        totals->settings->groups_digits ? count_text(whole) : decimal_text(whole, 0);
    size_t length = strlen(text.text);
    if (has_fraction)
        snprintf(text.text + length, sizeof text.text - length, ".%02d", (int)(hundredths % 100));
    return text;
}

static bool has_spread(const struct totals *totals)
{
    return totals->elapsed_ns.count > 1;
}

static void add_columns(struct buffer *line, const struct totals *totals, size_t index)
{
    enum { METRIC_WIDTH = 35 };
    const struct count *count = &totals->means.items[index];
    struct counts counts = totals_counts(totals);
    struct metric metric = count_metric(&counts, count);
    buffer_printf(line, "%18s %-4s %-32s", value_text(totals, index).text,
                  unit_of(totals, index, "msec"), count->name);
    size_t start = line->size;
    if (metric.unit && metric.decimals == 2)
        buffer_printf(line, " # %7.2f%c %s", metric.value, metric.is_percent ? '%' : ' ',
                      metric.unit);
    else if (metric.unit)
        buffer_printf(line, " # %8.3f %s", metric.value, metric.unit);
    buffer_printf(line, "%*s", MAX(METRIC_WIDTH - (int)(line->size - start), 0), "");
    if (has_spread(totals) && count->value > 0)
        buffer_printf(line, "  ( +-%6.2f%% )", spread_percent(&totals->rows.items[index].value));
    if (count->state != COUNT_NOT_SUPPORTED && count->running_share < 1)
        buffer_printf(line, "  (%.2f%%)", count->running_share * 100);
    while (line->size && line->data[line->size - 1] == ' ')
        line->size--;
}

/* The separator is the user's own and may be a tab, so only the name is made printable. */
static void print_fields(FILE *out, const struct totals *totals, size_t index)
{
    const struct count *count = &totals->means.items[index];
    const struct totals_row *row = &totals->rows.items[index];
    const char *between = totals->settings->separator;
    struct counts counts = totals_counts(totals);
    struct metric metric = count_metric(&counts, count);
    fprintf(out, "%s%s%s%s", value_text(totals, index).text, between,
            unit_of(totals, index, "msec"), between);
    SCOPED(buffer_free) struct buffer name = { 0 };
    add_printable(&name, count->name, SIZE_MAX);
    fputs(buffer_text(&name), out);
    if (has_spread(totals))
        fprintf(out, "%s%.2f%%", between, spread_percent(&row->value));
    fprintf(out, "%s%.0f%s%.2f%s", between, row->running_ns.mean, between,
            count->state == COUNT_NOT_SUPPORTED ? 100 : count->running_share * 100, between);
    if (metric.unit)
        fprintf(out, "%.*f", metric.decimals, metric.value);
    fprintf(out, "%s%s\n", between, metric.unit ? metric.unit : "");
}

static void print_rows(FILE *out, const struct totals *totals, int64_t time_ns)
{
    const char *separator = totals->settings->separator;
    SCOPED(buffer_free) struct buffer line = { 0 };
    for (size_t i = 0; i < totals->rows.count; i++) {
        if (time_ns != no_interval)
            fprintf(out, "%6" PRId64 ".%09" PRId64 "%s", time_ns / NS_PER_SECOND,
                    time_ns % NS_PER_SECOND, separator ? separator : " ");
        line.size = 0;
        if (separator) {
            print_fields(out, totals, i);
        } else {
            add_columns(&line, totals, i);
            print_line(out, "%s", buffer_text(&line));
        }
    }
}

static void print_times(FILE *out, const struct totals *totals)
{
    const struct spread *elapsed = &totals->elapsed_ns;
    if (has_spread(totals)) {
        /* Use enough decimals to show the first two digits of the error. */
        double error = spread_error(elapsed) / 1e9;
        int decimals = error > 0 ? (int)fmin(fmax(1 - floor(log10(error)), 2), 9) : 9;
        fprintf(out, "\n%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n", decimals,
                elapsed->mean / 1e9, decimals, error, spread_percent(elapsed));
        return;
    }
    fprintf(out, "\n%18.9f seconds time elapsed\n", elapsed->mean / 1e9);
    if (totals->user_ns.count)
        fprintf(out, "\n%18.9f seconds user\n%18.9f seconds sys\n", totals->user_ns.mean / 1e9,
                totals->system_ns.mean / 1e9);
}

static void print_peak(FILE *out, const struct totals *totals)
{
    bool is_attached = totals->settings->target.kind == TARGET_PROCESSES;
    if (totals->peak_rss)
        fprintf(out, "\n%18.1f MiB peak RSS%s, of the largest process%s\n",
                (double)totals->peak_rss / (1 << 20), totals->peak_is_bound ? " at most" : "",
                is_attached ? " given, since it began" : "");
}

/* Adds a line for each reason why a row is missing or inexact. */
static void gather_notes(struct buffer *notes, const struct totals *totals)
{
    bool no_counter = false, limited = false, never_ran = false, shared = false;
    for (size_t i = 0; i < totals->rows.count; i++) {
        const struct planned_event *event = &totals->counters.events.items[i];
        const struct count *count = &totals->means.items[i];
        bool is_missing = count->state == COUNT_NOT_SUPPORTED;
        no_counter |= is_missing && !is_denial(event->refusal);
        limited |=
            is_missing ? is_denial(event->refusal) : strcmp(count->name, event->spec.name) != 0;
        never_ran |= count->state == COUNT_NOT_COUNTED;
        shared |= count->state == COUNT_KNOWN && count->running_share < 1;
    }
    if (no_counter)
        buffer_add_text(notes, "This machine has no counter for some events; `hearth list` shows "
                               "those that it has.\n");
    if (limited)
        buffer_printf(notes,
                      "Events in the kernel are left out while kernel.perf_event_paranoid is %ld; "
                      "to count them, %s.\n",
                      paranoid_level(), remedy_for_level(1).text);
    if (shared)
        buffer_printf(notes,
                      "Events with a percentage in brackets were multiplexed and counted for only "
                      "that share of the time; they are %s.\n",
                      totals->settings->no_scale ? "not scaled" : "estimates");
    if (never_ran)
        buffer_printf(notes,
                      "Some events never got a counter. Count fewer at once, or, to free the NMI "
                      "watchdog's counter, %s.\n",
                      remedy_for_sysctl("kernel.nmi_watchdog=0").text);
}

static void print_remarks(FILE *out, const struct totals *totals)
{
    struct counts counts = totals_counts(totals);
    SCOPED(buffer_free) struct buffer remarks = { 0 };
    vec_each(count, &totals->means) {
        struct plain_reading reading = count_reading(&counts, count);
        if (reading.kind)
            buffer_printf(&remarks, "%s\n", reading.text);
    }
    if (!is_quiet)
        gather_notes(&remarks, totals);
    for (const char *line = buffer_text(&remarks); *line; line = strchr(line, '\n') + 1)
        print_line(out, " %.*s", (int)strcspn(line, "\n"), line);
    if (remarks.size)
        fputc('\n', out);
}

static void write_counters(struct json_writer *json, const struct totals *totals)
{
    struct counts counts = totals_counts(totals);
    jw_array(json, "counters");
    for (size_t i = 0; i < totals->rows.count; i++) {
        const char *unit = unit_of(totals, i, "nanoseconds");
        jw_object(json, NULL);
        count_write_members(json, &counts, &totals->means.items[i]);
        jw_string(json, "unit", unit[0] ? unit : "count");
        if (has_spread(totals) && totals->means.items[i].state == COUNT_KNOWN)
            jw_double(json, "standard_error", spread_error(&totals->rows.items[i].value));
        jw_end_object(json);
    }
    jw_end_array(json);
    counts_write_readings(json, &counts);
}

static void print_json(FILE *out, const struct totals *totals, int64_t time_ns)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    struct sink sink = sink_to_memory(&text);
    struct json_writer json = { .sink = &sink };
    jw_object(&json, NULL);
    if (time_ns != no_interval)
        jw_int(&json, "time_ns", time_ns);
    jw_int(&json, "runs", (int64_t)totals->elapsed_ns.count);
    jw_int(&json, "elapsed_ns", llround(totals->elapsed_ns.mean));
    if (has_spread(totals))
        jw_int(&json, "elapsed_standard_error_ns", llround(spread_error(&totals->elapsed_ns)));
    if (totals->user_ns.count) {
        jw_int(&json, "user_ns", llround(totals->user_ns.mean));
        jw_int(&json, "system_ns", llround(totals->system_ns.mean));
    }
    if (totals->peak_rss && time_ns == no_interval) {
        jw_int(&json, "peak_rss", totals->peak_rss);
        jw_bool(&json, "peak_is_exact", !totals->peak_is_bound);
    }
    write_counters(&json, totals);
    jw_end_object(&json);
    struct error err;
    if (sink_finish(&sink, &err))
        fprintf(out, "%s\n", buffer_text(&text));
}

void print_totals(FILE *out, const struct totals *totals)
{
    const struct stat_settings *settings = totals->settings;
    if (settings->json) {
        print_json(out, totals, no_interval);
    } else if (settings->separator) {
        print_rows(out, totals, no_interval);
    } else {
        char runs[32] = "";
        if (has_spread(totals))
            snprintf(runs, sizeof runs, " (%zu runs)", totals->elapsed_ns.count);
        fputc('\n', out);
        print_line(out, " Performance counter stats for %.*s%s:", (int)settings->title.size,
                   (const char *)settings->title.data, runs);
        fputc('\n', out);
        print_rows(out, totals, no_interval);
        print_times(out, totals);
        print_peak(out, totals);
        fputc('\n', out);
        print_remarks(out, totals);
    }
}

void print_interval(FILE *out, const struct totals *totals, int64_t time_ns, bool is_first)
{
    if (is_first && !totals->settings->json && !totals->settings->separator)
        fputs("#           time             counts unit events\n", out);
    if (totals->settings->json)
        print_json(out, totals, time_ns);
    else
        print_rows(out, totals, time_ns);
    fflush(out);
}
