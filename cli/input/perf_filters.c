#include "cli/input/perf_filters.h"

#include "core/base/suggest.h"
#include "core/query/name_list.h"
#include "core/query/spans.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static bool refuse_unknown(const struct nearest_names *nearest, const char *kind, const char *sort,
                           struct error *err)
{
    error_set(err, EINVAL, "the profile has no %s '%.200s'", kind, nearest->wanted);
    return !nearest_names_append(nearest, "", err) &&
           error_append(err, "; `hearth report --sort %s` lists them", sort);
}

bool refuse_unknown_symbol(const struct profile *profile, const char *name, struct error *err)
{
    struct nearest_names nearest = { name };
    SCOPED(free_pointer) bool *offered = calloc(profile->frames.count, sizeof *offered);
    for (size_t stack = 1; offered && stack < profile->stacks.count; stack++)
        for (frame_id id = profile->locations.items[profile->stacks.items[stack].location].frame;
             id && !offered[id]; id = profile->frames.items[id].inlined_into) {
            const struct function *function =
                &profile->functions.items[profile->frames.items[id].function];
            nearest_names_offer(&nearest, profile_string(profile, function->name));
            offered[id] = true;
        }
    return refuse_unknown(&nearest, "symbol", "symbol", err);
}

static bool is_text(const struct profile *profile, string_id id, const char *text)
{
    return strcmp(profile_string(profile, id), text) == 0;
}

static bool mark_symbol(bool *marks, const struct profile *profile, const char *name,
                        struct error *err)
{
    bool found = false;
    for (function_id id = 0; id < profile->functions.count; id++)
        if (profile_function_has_name(profile, id, name))
            found = marks[id] = true;
    return found || refuse_unknown_symbol(profile, name, err);
}

static bool mark_dso(bool *marks, const struct profile *profile, const char *name,
                     struct error *err)
{
    struct nearest_names nearest = { name };
    bool found = false;
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct module *module = &profile->modules.items[profile->functions.items[id].module];
        if (is_text(profile, module->name, name) || is_text(profile, module->path, name))
            found = marks[id] = true;
    }
    vec_each(module, &profile->modules)
        nearest_names_offer(&nearest, profile_string(profile, module->name));
    return found || refuse_unknown(&nearest, "shared object", "dso", err);
}

static bool check_comm(bool *marks, const struct profile *profile, const char *name,
                       struct error *err)
{
    (void)marks;
    struct nearest_names nearest = { name };
    vec_each(thread, &profile->threads) {
        if (is_text(profile, thread->name, name))
            return true;
        nearest_names_offer(&nearest, profile_string(profile, thread->name));
    }
    return refuse_unknown(&nearest, "command", "comm", err);
}

typedef bool name_marker(bool *marks, const struct profile *profile, const char *name,
                         struct error *err);

static bool for_each_name(const char *text, name_marker *mark, bool *marks,
                          const struct profile *profile, struct error *err)
{
    for (; *text; text += *text == ',') {
        SCOPED(free_pointer) char *name = strndup(text, name_list_first(text));
        if (!name)
            return error_no_memory(err);
        if (!mark(marks, profile, name, err))
            return false;
        text += strlen(name);
    }
    return true;
}

static bool narrow(struct perf_filters *filters, const char *list, name_marker *mark,
                   const struct profile *profile, struct error *err)
{
    if (!list)
        return true;
    SCOPED(free_pointer) bool *earlier = filters->allowed;
    filters->allowed = calloc(profile->functions.count, sizeof *filters->allowed);
    if (!filters->allowed)
        return error_no_memory(err);
    if (!for_each_name(list, mark, filters->allowed, profile, err))
        return false;
    for (function_id id = 0; earlier && id < profile->functions.count; id++)
        filters->allowed[id] &= earlier[id];
    return true;
}

int64_t perf_time_origin(const struct profile *profile)
{
    int64_t monotonic = profile_fact_number(profile, FACT_START_MONOTONIC_NS, 0);
    return MAX(profile_fact_number(profile, FACT_START_TIMESTAMP_NS, monotonic), 0);
}

static int64_t last_sample_time(const struct profile *profile)
{
    int64_t last = 0;
    vec_each(state, &profile->thread_states)
        last = MAX(last, state->time + state->duration);
    vec_each(event, &profile->events) {
        const struct samples *s = &event->samples;
        bool has_spans = event_has_spans(profile, event);
        for (size_t row = 0; s->time && row < s->rows; row++)
            last =
                MAX(last, span_end(s->time[row],
                                   has_spans && s->duration[row] > 0 ? s->duration[row] - 1 : 0));
    }
    return last;
}

/* 10%/2 is the second tenth, and 20%-35% is just that. */
static bool parse_percents(const char *text, double range[2])
{
    char *end;
    double first = strtod(text, &end), second = 1;
    if (end == text || *end++ != '%')
        return false;
    char form = *end;
    if (form == '/' || form == '-')
        second = strtod(end + 1, &end);
    range[0] = form == '-' ? first : first * (second - 1);
    range[1] = form == '-' ? second : first * second;
    return strcmp(end, form == '-' ? "%" : "") == 0 && range[0] >= 0 && range[1] <= 100;
}

/* A double would lose nanoseconds on a machine that has been up for months. */
static bool parse_timestamp(const char **text, int64_t origin, int64_t *time)
{
    uint32_t seconds;
    if (**text == ',' || !**text)
        return true;
    if (!parse_u32(text, &seconds))
        return false;
    int64_t ns = seconds * NS_PER_SECOND;
    *text += **text == '.';
    for (int64_t unit = NS_PER_SECOND / 10; **text >= '0' && **text <= '9'; unit /= 10)
        ns += (*(*text)++ - '0') * unit;
    *time = ns - origin;
    return true;
}

static bool parse_time(struct selection *selection, const char *text, const struct profile *profile,
                       struct error *err)
{
    int64_t origin = perf_time_origin(profile);
    int64_t last = last_sample_time(profile), from = 0, to = last;
    const char *rest = text;
    double percents[2];
    if (parse_percents(text, percents)) {
        from = llround(percents[0] / 100 * (double)last);
        to = percents[1] < 100 ? llround(percents[1] / 100 * (double)last) - 1 : last;
    } else if (!parse_timestamp(&rest, origin, &from) || *rest++ != ',' ||
               !parse_timestamp(&rest, origin, &to) || *rest) {
        return error_set(err, EINVAL,
                         "--time takes START,STOP as `hearth script` prints times, or a part such "
                         "as 10%%/2 or 20%%-35%%, not '%s'",
                         text);
    }
    if (to < 0 || from > last || to < from)
        return error_set(err, EINVAL,
                         "--time %s has no time in it; the samples are from %.6f to %.6f", text,
                         (double)origin / 1e9, ((double)origin + (double)last) / 1e9);
    selection->timed = true;
    selection->from = from;
    selection->to = MIN(to, INT64_MAX - 1) + 1;
    return true;
}

bool perf_filters_parse(struct perf_filters *filters, const struct args *args,
                        const struct profile *profile, struct error *err)
{
    static const char *const as_parameters[][2] = {
        { "comms", "comm" }, { "pid", "pid" }, { "tid", "tid" },
        { "cpu", "cpu" },    { "CPU", "cpu" }, { "no-inline", "no-inline" },
    };
    SCOPED(params_free) struct params params = { 0 };
    for (size_t i = 0; i < COUNT_OF(as_parameters); i++)
        if (args_has(args, as_parameters[i][0]) &&
            !params_add(&params, as_parameters[i][1], args_value(args, as_parameters[i][0], NULL)))
            return error_no_memory(err);
    const char *time = args_value(args, "time", NULL);
    return selection_parse(&filters->selection, &params, err) &&
           for_each_name(args_value(args, "comms", ""), check_comm, NULL, profile, err) &&
           (!time || parse_time(&filters->selection, time, profile, err)) &&
           narrow(filters, args_value(args, "dsos", NULL), mark_dso, profile, err) &&
           narrow(filters, args_value(args, "symbols", NULL), mark_symbol, profile, err);
}

void perf_filters_free(struct perf_filters *filters)
{
    selection_free(&filters->selection);
    free(filters->allowed);
}

/* Code that was inlined into a named function is in that function too, as perf sees it. */
bool perf_filters_allow(const struct perf_filters *filters, const struct profile *profile,
                        stack_id stack)
{
    location_id location = profile->stacks.items[stack].location;
    const struct frame *innermost =
        &profile->frames.items[profile->locations.items[location].frame];
    return !filters->allowed || filters->allowed[profile_physical_function(profile, location)] ||
           (!filters->selection.no_inline && filters->allowed[innermost->function]);
}
