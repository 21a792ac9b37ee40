/* Folded stacks: `root;...;leaf VALUE`, or with two values for a comparison. */
#include "core/formats/import/parts.h"
#include "core/formats/import/stray_lines.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_VALUES = 2, SURVEYED_LINES = 2000, TITLE_NUMBERS = 2 };

/* Takes the number that ends the first *length bytes, and the blanks before it. */
static bool take_value(const char *line, size_t *length, long double *value)
{
    size_t start = *length;
    while (start && !is_blank(line[start - 1]))
        start--;
    if (!start || !parse_weight(line + start, *length - start, value))
        return false;
    while (start && is_blank(line[start - 1]))
        start--;
    *length = start;
    return true;
}

static size_t count_values(const struct text_reader *text)
{
    size_t length = text->length, count = 0;
    long double value;
    while (count < MOST_VALUES && take_value(text->line, &length, &value))
        count++;
    return count;
}

/* A thread's name may begin with #, and a comment or a message may end in a number. */
static bool is_remark(const struct text_reader *text)
{
    const char *line = skip_blanks(text->line);
    if (!line[0] || starts_with_text(line, "# "))
        return true;
    return !(strchr(line, ';') && count_values(text)) && (line[0] == '#' || is_perf_message(line));
}

struct survey {
    uint64_t first_data_line;
    size_t values; /* on each line; 0 if this is not the format */
};

static struct survey survey_lines(const void *bytes, size_t size)
{
    SCOPED(text_close) struct text_reader text = { 0 };
    struct error ignored;
    struct survey survey = { 1, MOST_VALUES };
    size_t good = 0, bad = 0;
    bool has_calls = false;
    if (!text_peek(&text, bytes, size))
        return (struct survey){ 0 };
    while (good < SURVEYED_LINES && text_next_line(&text, &ignored)) {
        if (is_remark(&text))
            continue;
        size_t values = count_values(&text);
        bool calls = strchr(text.line, ';');
        if (text.unterminated && !good && calls && text.length >= SOURCE_FIRST_BYTES / 4)
            return (struct survey){ survey.first_data_line, 1 };
        if (text.unterminated && good && values < survey.values)
            break;
        if (values) {
            good++;
            has_calls |= calls;
            survey.values = MIN(survey.values, values);
        } else if (has_calls || good > TITLE_NUMBERS) {
            bad++;
        } else {
            /* A line of a title may end in a number too. */
            survey = (struct survey){ text.number + 1, MOST_VALUES };
            good = 0;
        }
    }
    bool is_at_top = survey.first_data_line == 1;
    bool convincing = good && ((has_calls && is_at_top) ||
                               (good >= bad && (has_calls || is_at_top || good > TITLE_NUMBERS)));
    return convincing ? survey : (struct survey){ 0 };
}

static bool recognise_folded(const void *bytes, size_t size)
{
    return survey_lines(bytes, size).values > 0;
}

struct reader {
    struct builder builder;
    struct text_reader text;
    size_t values;
    struct interner names;
    u32_vec locations; /* by name */
    struct map row_by_stack;
    weight_list weights[MOST_VALUES];
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    text_close(&r->text);
    interner_free(&r->names);
    vec_free(&r->locations);
    map_free(&r->row_by_stack);
    for (size_t i = 0; i < MOST_VALUES; i++)
        vec_free(&r->weights[i]);
}

static location_id location_of(struct reader *r, const char *text, size_t length)
{
    uint32_t id = interner_add(&r->names, text, length);
    if (id < r->locations.count)
        return r->locations.items[id];
    r->builder.failed |= id == MAP_ABSENT;
    if (r->builder.failed)
        return 0;
    const char *name = r->names.entries.items[id].bytes;
    const char *path = ends_with_text(name, "_[k]")   ? "[kernel]"
                       : ends_with_text(name, "_[j]") ? "[JIT]"
                                                      : "";
    location_id location = import_named_location(&r->builder, import_module(&r->builder, path),
                                                 name, NULL, (struct frame){ 0 });
    r->builder.failed |= !vec_push(&r->locations, location);
    return location;
}

/* Lines with one stack share a row, which counts them. */
static bool add_values(struct reader *r, stack_id stack, const long double *values,
                       struct error *err)
{
    uint32_t row = map_get(&r->row_by_stack, stack);
    if (row == MAP_ABSENT) {
        row = (uint32_t)r->weights[0].count;
        for (uint32_t i = 0; i < r->values; i++) {
            r->builder.failed |=
                !vec_push(&r->weights[i], 0) || !map_put(&r->row_by_stack, stack, row);
            if (!import_sample(&r->builder, i, &(struct sample){ stack }, err))
                return false;
        }
    }
    for (size_t i = 0; i < r->values; i++) {
        r->weights[i].items[row] += values[i];
        r->builder.profile->events.items[i].samples.count[row]++;
    }
    return true;
}

static bool add_line(struct reader *r, size_t length, const long double *values, struct error *err)
{
    const char *end = r->text.line + length;
    stack_id stack = 0;
    size_t depth = 0;
    for (const char *name = skip_blanks(r->text.line), *stop; name < end; name = stop + 1) {
        stop = memchr(name, ';', (size_t)(end - name));
        stop = stop ? stop : end;
        if (!import_check_depth(++depth, err))
            return false;
        stack = builder_stack(&r->builder, stack, location_of(r, name, (size_t)(stop - name)));
    }
    return add_values(r, stack, values, err);
}

static bool read_line(struct reader *r, struct error *err)
{
    long double values[MOST_VALUES] = { 0 };
    size_t length = r->text.length, missing = r->values;
    while (missing && take_value(r->text.line, &length, &values[missing - 1]))
        missing--;
    if (r->text.unterminated && (missing || r->text.source->cut)) {
        import_mark_cut(r->builder.profile, r->text.offset);
        return true;
    }
    if (missing)
        return refuse_line(&r->text,
                           r->values == 1 ? "a stack, a space and a plain number"
                                          : "a stack and two numbers, as on the lines above",
                           err);
    return add_line(r, length, values, err) || error_prefix(err, "line %" PRIu64, r->text.number);
}

/* A value is usually a count of samples, but may be a time or a size. The file does not say. */
static bool holds_counts(const struct event *event)
{
    enum { LIKELY_MOST = 10000000 };
    int64_t sum = 0;
    for (size_t row = 0; row < event->samples.rows; row++)
        if (event->samples.weight[row] < 0 || (sum += event->samples.weight[row]) > LIKELY_MOST)
            return false;
    return event->decimals == 0;
}

static void settle_counts(struct builder *builder)
{
    vec_each(event, &builder->profile->events)
        if (!holds_counts(event)) {
            import_note_uncounted(builder, "line");
            return;
        }
    vec_each(event, &builder->profile->events)
        for (size_t row = 0; row < event->samples.rows; row++)
            event->samples.count[row] = (uint32_t)event->samples.weight[row];
}

static bool read_folded(struct source *source, struct profile *profile, void *context,
                        struct error *err)
{
    (void)context;
    static const char *const names[][MOST_VALUES] = { { "weight" }, { "before", "after" } };
    struct survey survey = survey_lines(source->data.data, source->data.size);
    SCOPED(reader_free) struct reader r = { { profile }, .values = survey.values == 2 ? 2 : 1 };
    struct preamble preamble = { 0 };
    uint32_t event;
    for (size_t i = 0; i < r.values; i++)
        if (!import_event(&r.builder, names[r.values - 1][i], UNIT_COUNT, SAMPLE_COUNT, &event,
                          err))
            return false;
    if (!text_open(&r.text, source, err))
        return false;
    while (text_next_line(&r.text, err)) {
        if (is_remark(&r.text))
            keep_perf_message(&r.builder, r.text.line);
        else if (r.text.number < survey.first_data_line)
            preamble_add(&preamble, r.text.number, r.text.line);
        else if (!read_line(&r, err))
            return false;
    }
    if (r.text.failed)
        return false;
    for (size_t i = 0; i < r.values; i++)
        if (!import_set_weights(&profile->events.items[i], &r.weights[i], err))
            return false;
    preamble_report(&preamble, &r.builder);
    settle_counts(&r.builder);
    return builder_check(&r.builder, err);
}

const struct importer folded_importer = { "folded stacks", recognise_folded, read_folded };
