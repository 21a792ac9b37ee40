#include "core/history/charts/series.h"

#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/history/sum/sum.h"
#include "core/profile/labels.h"

#include <errno.h>
#include <math.h>

#define NO_LINE MAP_ABSENT

/* A sender's part in a line. */
struct link {
    uint32_t line, sender;
};

typedef VEC(double) cells; /* `bins` for each row */

struct time_series {
    struct time_series_options options;
    char *event_name, *unit; /* once a roll-up has had the event */
    bool is_level, is_cpu_time;
    struct interner lines, senders, links;
    cells weights;  /* by line, or by link for a level */
    cells coverage; /* by sender: nanoseconds, or snapshots for a level */
};

struct time_series *time_series_new(const struct time_series_options *options)
{
    struct time_series *series = oom_check(calloc(1, sizeof *series));
    if (series)
        series->options = *options;
    return series;
}

void time_series_release(struct time_series **variable)
{
    struct time_series *series = *variable;
    if (!series)
        return;
    free(series->event_name);
    free(series->unit);
    interner_free(&series->lines);
    interner_free(&series->senders);
    interner_free(&series->links);
    vec_free(&series->weights);
    vec_free(&series->coverage);
    free(series);
    *variable = NULL;
}

bool time_series_is_level(const struct time_series *series)
{
    return series->is_level;
}

struct totals_event totals_event_of(const struct profile *totals, const struct event *event)
{
    const char *name = profile_string(totals, event->name);
    const char *level = after_prefix(name, LEVEL_EVENT_PREFIX);
    struct totals_event result = { level ? level : name, profile_string(totals, event->unit) };
    result.is_level = level;
    result.is_cpu_time = is_cpu_time(totals, event);
    if (result.is_cpu_time)
        result.name = CPU_TIME_NAME;
    return result;
}

void totals_event_write(const struct totals_event *event, const char *key, struct json_writer *json)
{
    jw_object(json, key);
    jw_string(json, "name", event->name);
    jw_string(json, "unit", event->unit);
    jw_bool(json, "cpu_time", event->is_cpu_time);
    jw_bool(json, "snapshot", event->is_level);
    jw_end_object(json);
}

/* Of events with one name, the first that is seen sets the unit. */
static bool is_wanted(struct time_series *series, const struct profile *totals,
                      const struct event *own)
{
    struct totals_event event = totals_event_of(totals, own);
    const char *wanted = series->options.event ? series->options.event : CPU_TIME_NAME;
    if (strcmp(event.name, wanted) != 0 && strcmp(profile_string(totals, own->name), wanted) != 0)
        return false;
    if (!series->event_name) {
        series->event_name = oom_check(strdup(event.name));
        series->unit = oom_check(strdup(event.unit));
        series->is_level = event.is_level;
        series->is_cpu_time = event.is_cpu_time;
    }
    return series->unit && strcmp(series->unit, event.unit) == 0 &&
           series->is_level == event.is_level;
}

/* Where the rows of one label set go. */
struct target {
    cells *cells; /* or NULL */
    uint32_t row;
    bool is_known;
};

static bool make_room(struct time_series *series, cells *table, uint32_t row, struct error *err)
{
    size_t needed = ((size_t)row + 1) * series->options.bins;
    if (needed <= table->count)
        return true;
    size_t bytes = (series->weights.count + series->coverage.count) * sizeof(double);
    if (bytes > series->options.memory_limit / 2)
        return error_set(err, E2BIG, "the chart needs more than %s of memory",
                         size_text(series->options.memory_limit).text);
    return vec_resize(table, needed) || error_no_memory(err);
}

static uint32_t intern_text(struct interner *interner, const char *text)
{
    return text ? interner_add(interner, text, strlen(text)) : interner_add(interner, "", 0);
}

static bool find_target(struct time_series *series, const struct sample_labels *labels,
                        unsigned roles, struct target *target, struct error *err)
{
    const struct time_series_options *options = &series->options;
    enum label_verdict verdict = filter_judge(options->filter, labels->lasting, labels->count);
    bool is_coverage = sample_labels_get(labels, COVERAGE_LABEL);
    target->is_known = true;
    if (verdict == LABELS_DIFFER || (verdict == LABELS_LACK_KEYS && !is_coverage))
        return true;
    const char *value = options->split ? sample_labels_get(labels, options->split) : NULL;
    bool has_line = !is_coverage || value;
    struct link link = { has_line && verdict == LABELS_MATCH ? intern_text(&series->lines, value)
                                                             : NO_LINE };
    link.sender = intern_text(&series->senders, sample_labels_get(labels, SENDER_LABEL));
    uint32_t link_id = 0;
    if (verdict == LABELS_MATCH && (roles & SERIES_SENDERS))
        link_id = interner_add(&series->links, &link, sizeof link);
    if (link.sender == MAP_ABSENT || link_id == MAP_ABSENT ||
        (has_line && verdict == LABELS_MATCH && link.line == NO_LINE))
        return error_no_memory(err);
    if (!is_coverage && !(roles & SERIES_WEIGHTS))
        return true;
    target->cells = is_coverage ? &series->coverage : &series->weights;
    target->row = is_coverage ? link.sender : series->is_level ? link_id : link.line;
    return make_room(series, target->cells, target->row, err);
}

static bool add_event(struct time_series *series, const struct profile *totals,
                      const struct event *event, unsigned roles, struct error *err)
{
    const struct time_series_options *options = &series->options;
    const struct samples *s = &event->samples;
    SCOPED(vec_release) VEC(struct target) targets = { 0 };
    if (!vec_resize(&targets, totals->labels.count))
        return error_no_memory(err);
    int64_t shift = profile_fact_number(totals, FACT_START_UNIX_NS, 0) - options->from;
    double scale = pow(10, -(double)event->decimals);
    for (size_t row = 0; s->time && row < s->rows; row++) {
        int64_t time = s->time[row] + shift;
        if (time < 0 || (uint64_t)(time / options->step) >= options->bins)
            continue;
        label_set_id set = samples_labels_at(s, row);
        struct target *target = &targets.items[set];
        if (!target->is_known) {
            struct sample_labels labels;
            sample_labels_find(&labels, totals, set, NULL);
            if (!find_target(series, &labels, roles, target, err))
                return false;
        }
        if (target->cells)
            target->cells->items[target->row * options->bins + (size_t)(time / options->step)] +=
                (double)s->weight[row] * (target->cells == &series->weights ? scale : 1);
    }
    return true;
}

bool time_series_add(struct time_series *series, const struct profile *totals, unsigned roles,
                     struct error *err)
{
    vec_each(event, &totals->events)
        if (is_wanted(series, totals, event) && !add_event(series, totals, event, roles, err))
            return false;
    return true;
}

/* The lines, and then one for the others and one for the total. */
struct chart {
    size_t bins, lines;
    cells weights, reporting;
    VEC(bool) has_data;
};

static void chart_free(struct chart *chart)
{
    vec_free(&chart->weights);
    vec_free(&chart->reporting);
    vec_free(&chart->has_data);
}

static void add_link(struct chart *chart, const struct time_series *series, uint32_t id,
                     bool is_first)
{
    const struct link *link = (const struct link *)series->links.entries.items[id].bytes;
    size_t bins = chart->bins, total = chart->lines + 1;
    for (size_t bin = 0; bin < bins; bin++) {
        double coverage = series->coverage.items[link->sender * bins + bin];
        if (coverage <= 0)
            continue;
        chart->has_data.items[total * bins + bin] = true;
        if (is_first)
            chart->reporting.items[bin] +=
                series->is_level ? 1 : coverage / (double)series->options.step;
        if (link->line == NO_LINE)
            continue;
        chart->has_data.items[link->line * bins + bin] = true;
        if (series->is_level)
            chart->weights.items[link->line * bins + bin] +=
                series->weights.items[id * bins + bin] / coverage;
    }
}

static bool chart_fill(struct chart *chart, struct time_series *series)
{
    size_t bins = chart->bins, rows = series->is_level ? series->links.entries.count : chart->lines;
    SCOPED(vec_release) VEC(bool) is_counted = { 0 };
    if (!vec_resize(&series->weights, rows * bins) ||
        !vec_resize(&series->coverage, series->senders.entries.count * bins) ||
        !vec_resize(&chart->weights, (chart->lines + 2) * bins) ||
        !vec_resize(&chart->has_data, chart->weights.count) ||
        !vec_resize(&chart->reporting, bins) ||
        !vec_resize(&is_counted, series->senders.entries.count))
        return false;
    for (size_t cell = 0; !series->is_level && cell < series->weights.count; cell++)
        chart->weights.items[cell] = series->weights.items[cell];
    for (uint32_t id = 0; id < series->links.entries.count; id++) {
        uint32_t sender = ((const struct link *)series->links.entries.items[id].bytes)->sender;
        add_link(chart, series, id, !is_counted.items[sender]);
        is_counted.items[sender] = true;
    }
    return true;
}

static void add_line_to(struct chart *chart, size_t line, size_t sum)
{
    for (size_t bin = 0; bin < chart->bins; bin++) {
        size_t from = line * chart->bins + bin, to = sum * chart->bins + bin;
        chart->weights.items[to] += chart->weights.items[from];
        chart->has_data.items[to] |= chart->has_data.items[from];
    }
}

static void write_bins(const struct chart *chart, size_t line, const char *key,
                       struct json_writer *json)
{
    jw_array(json, key);
    for (size_t cell = line * chart->bins; cell < (line + 1) * chart->bins; cell++)
        jw_double_or_null(json, NULL,
                          chart->has_data.items[cell] || chart->weights.items[cell] != 0,
                          chart->weights.items[cell]);
    jw_end_array(json);
}

struct ranked_line {
    const char *value;
    double weight;
    size_t line;
};

static int compare_lines(const void *left, const void *right)
{
    const struct ranked_line *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->value, b->value);
}

static bool write_lines(struct chart *chart, const struct time_series *series,
                        struct json_writer *json)
{
    SCOPED(vec_release) VEC(struct ranked_line) ranked = { 0 };
    for (size_t line = 0; series->options.split && line < chart->lines; line++) {
        struct ranked_line own = { series->lines.entries.items[line].bytes, 0, line };
        for (size_t bin = 0; bin < chart->bins; bin++)
            own.weight += chart->weights.items[line * chart->bins + bin];
        if (!vec_push(&ranked, own))
            return false;
    }
    vec_sort(&ranked, compare_lines);
    size_t shown = MIN(ranked.count, (size_t)series->options.max_lines);
    jw_array(json, "lines");
    for (size_t rank = 0; rank < shown; rank++) {
        jw_object(json, NULL);
        jw_string(json, "value", ranked.items[rank].value);
        write_bins(chart, ranked.items[rank].line, "weights", json);
        jw_end_object(json);
    }
    jw_end_array(json);
    if (shown == ranked.count)
        return true;
    for (size_t rank = shown; rank < ranked.count; rank++)
        add_line_to(chart, ranked.items[rank].line, chart->lines);
    jw_object(json, "others");
    jw_int(json, "count", (int64_t)(ranked.count - shown));
    write_bins(chart, chart->lines, "weights", json);
    jw_end_object(json);
    return true;
}

bool time_series_write(struct time_series *series, struct json_writer *json)
{
    SCOPED(chart_free) struct chart chart = { series->options.bins, series->lines.entries.count };
    if (!chart_fill(&chart, series))
        return false;
    struct totals_event event = { .name = series->event_name,
                                  .unit = series->unit,
                                  .is_level = series->is_level,
                                  .is_cpu_time = series->is_cpu_time };
    if (event.name && event.unit)
        totals_event_write(&event, "event", json);
    else
        jw_literal(json, "event", "null");
    for (size_t line = 0; line < chart.lines; line++)
        add_line_to(&chart, line, chart.lines + 1);
    write_bins(&chart, chart.lines + 1, "total", json);
    jw_array(json, "reporting");
    vec_each(senders, &chart.reporting)
        jw_double(json, NULL, round(*senders * 1000) / 1000);
    jw_end_array(json);
    return write_lines(&chart, series, json);
}
