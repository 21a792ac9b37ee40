#include "core/query/views/diff/whole.h"

#include <math.h>

static const char *whole_measure_key(enum whole_measure measure)
{
    return (const char *[]){ "wall_time", "cpu_time", "peak_rss", "event" }[measure];
}

const char *whole_measure_title(enum whole_measure measure, const struct comparison *c)
{
    return (const char *[]){ "Wall time", "CPU time", "Peak RSS",
                             c->sides[NEW].selection.event }[measure];
}

const char *whole_measure_unit(enum whole_measure measure, const struct comparison *c)
{
    return (const char *[]){ UNIT_NANOSECONDS, UNIT_NANOSECONDS, "bytes", c->unit }[measure];
}

static bool sum_runs(struct sample_sums *sums, const struct side *side, enum whole_measure measure)
{
    size_t count = side->runs.runs.count;
    for (size_t i = 0; i < count; i++) {
        const struct run *run = &side->runs.runs.items[i];
        int64_t value = (int64_t[]){ run->wall_ns, run->cpu_ns, run->peak_rss }[measure];
        if (value <= 0)
            return false;
        sums->weight += (double)value / (double)count;
        sums->batches[batch_of_run(i, count)] += (float)((double)value / (double)count);
    }
    return count > 0 && !side->is_filtered;
}

static struct whole_change compare_runs(const struct comparison *c, enum whole_measure measure)
{
    struct measurement measurement = { .depends_on_speed = measure != WHOLE_PEAK_RSS };
    struct whole_change result = { 0 };
    if (!sum_runs(&measurement.sums[BASE], &c->sides[BASE], measure) ||
        !sum_runs(&measurement.sums[NEW], &c->sides[NEW], measure))
        return result;
    result.is_known = true;
    result.has_margins = noise_is_measured(&c->noise);
    result.change = noise_compare_measurement(&c->noise, &measurement, result.margins);
    /* Only several runs show how much waits and memory vary. */
    if (!result.has_margins && measure != WHOLE_CPU_TIME)
        result.change =
            (struct change){ .value = { result.change.value[BASE], result.change.value[NEW] },
                             .delta = result.change.delta,
                             .verdict = VERDICT_UNKNOWN };
    /* Who counts instructions or faults does so to leave the machine's speed out. */
    result.is_judged = c->noise.depends_on_speed && measurement.depends_on_speed &&
                       result.change.verdict != VERDICT_UNKNOWN;
    return result;
}

static bool is_more_decisive(const struct change *a, const struct change *b)
{
    static const int ranks[] = { [VERDICT_GREW] = 3,
                                 [VERDICT_SHRANK] = 2,
                                 [VERDICT_SAME] = 1,
                                 [VERDICT_UNCLEAR] = 0,
                                 [VERDICT_UNKNOWN] = 0 };
    if (a->verdict != b->verdict)
        return ranks[a->verdict] > ranks[b->verdict];
    if (!is_change(a->verdict))
        return a->noise / a->value[BASE] < b->noise / b->value[BASE];
    return (fabs(a->delta) - a->noise) / a->value[BASE] >
           (fabs(b->delta) - b->noise) / b->value[BASE];
}

void whole_judge(struct whole *whole, const struct comparison *c)
{
    *whole = (struct whole){ 0 };
    if (c->noise.measure == BY_SHARE)
        return;
    for (enum whole_measure measure = 0; measure < WHOLE_EVENT; measure++)
        whole->measures[measure] = compare_runs(c, measure);
    whole->measures[WHOLE_EVENT] = (struct whole_change){
        .is_known = true, .is_judged = true, .change = noise_compare_wholes(&c->noise)
    };
    for (size_t i = 0; i < WHOLE_MEASURES; i++) {
        const struct whole_change *own = &whole->measures[i];
        if (own->is_judged &&
            (!whole->decisive || is_more_decisive(&own->change, &whole->decisive->change)))
            whole->decisive = own;
    }
}

static void write_measure(const struct whole_change *own, enum whole_measure measure,
                          const struct comparison *c, struct json_writer *json)
{
    jw_object(json, whole_measure_key(measure));
    jw_string(json, "unit", whole_measure_unit(measure, c));
    for (int side = 0; side < SIDES; side++) {
        jw_object(json, side == BASE ? "base" : "new");
        jw_double(json, "mean", own->change.value[side]);
        jw_double_or_null(json, "margin", own->has_margins, own->margins[side]);
        jw_end_object(json);
    }
    jw_double(json, "change", own->change.delta);
    jw_double_or_null(json, "noise",
                      own->change.verdict != VERDICT_UNKNOWN &&
                          (measure != WHOLE_EVENT || c->noise.is_known),
                      own->change.noise);
    jw_string(json, "verdict", verdict_name(own->change.verdict));
    jw_bool(json, "judged", own->is_judged);
    jw_end_object(json);
}

void whole_write_members(const struct whole *whole, const struct comparison *c,
                         struct json_writer *json)
{
    if (!whole->decisive) {
        jw_literal(json, "verdict", "null");
        jw_literal(json, "decided_by", "null");
        jw_literal(json, "whole", "null");
        return;
    }
    jw_string(json, "verdict", verdict_name(whole->decisive->change.verdict));
    jw_string(json, "decided_by", whole_measure_key(whole->decisive - whole->measures));
    jw_object(json, "whole");
    for (enum whole_measure measure = 0; measure < WHOLE_MEASURES; measure++)
        if (whole->measures[measure].is_known)
            write_measure(&whole->measures[measure], measure, c, json);
    jw_end_object(json);
}
