/* Folded stacks: `root;...;leaf VALUE`, or with two values for a comparison. A value may be a count
 * of samples, a time or a size, and the format does not say which. */
#include "core/formats/import/folded_columns.h"
#include "core/formats/import/parts.h"
#include "core/formats/import/stray_lines.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The declaration never ends in a number, so that other tools do not mistake it for a stack. */
#define DECLARATION "# values:"

enum { MAX_VALUES = 2, SURVEYED_LINES = 2000, TITLE_NUMBERS = 2, MAX_TITLE = 20 };
/* After so many lines of a comparison, one with a single number is a mistake. */
enum { ESTABLISHED_LINES = 100 };

static size_t count_values(const struct text_reader *text)
{
    size_t length = text->length, count = 0;
    long double value;
    while (count < MAX_VALUES && take_last_number(text->line, &length, &value))
        count++;
    return count;
}

/* A thread's name may begin with #, and a comment or a message may end in a number. */
static bool is_comment_or_message(const struct text_reader *text)
{
    const char *line = skip_blanks(text->line);
    if (!line[0] || starts_with(line, "# "))
        return true;
    return !(strchr(line, ';') && count_values(text)) && (line[0] == '#' || is_perf_message(line));
}

/* Returns the number of the first line of data, or 0 if this is not the format. Many texts have
 * lines that end in a number, so lines that do not must be outnumbered by whole stacks. */
static uint64_t find_data(const void *bytes, size_t size)
{
    SCOPED(text_close) struct text_reader text = { 0 };
    struct error ignored;
    uint64_t first_line = 1;
    size_t good = 0, with_calls = 0, bad = 0, title = 0;
    if (!text_peek(&text, bytes, size))
        return 0;
    while (good < SURVEYED_LINES && text_next_line(&text, &ignored)) {
        if (is_comment_or_message(&text))
            continue;
        bool has_value = count_values(&text), has_calls = strchr(text.line, ';');
        if (text.unterminated && !good && has_calls && text.length >= SOURCE_FIRST_BYTES / 4)
            return first_line;
        if (text.unterminated && good && !has_value)
            break;
        if (has_value) {
            good++;
            with_calls += has_calls;
        } else if (with_calls || good > TITLE_NUMBERS) {
            bad++;
        } else {
            /* A line of a title may end in a number too. */
            first_line = text.number + 1;
            title += good + 1;
            good = 0;
        }
    }
    bool is_convincing = with_calls ? bad <= with_calls && title <= with_calls + MAX_TITLE
                                    : good && !bad && (!title || good > MAX(title, TITLE_NUMBERS));
    return is_convincing ? first_line : 0;
}

static bool recognise_folded(const void *bytes, size_t size)
{
    return find_data(bytes, size) > 0;
}

enum meaning { UNDECIDED, WEIGHTS, SAMPLE_COUNTS, COMPARISON };

struct reader {
    struct builder builder;
    struct text_reader text;
    enum meaning meaning;
    struct column_survey survey; /* holds the lines while their meaning is undecided */
    uint64_t first_line;
    struct interner names;
    u32_vec locations; /* by name */
    struct map row_by_stack;
    weight_list weights[MAX_VALUES];
};

static void reader_free(struct reader *r)
{
    builder_free(&r->builder);
    text_close(&r->text);
    column_survey_free(&r->survey);
    interner_free(&r->names);
    vec_free(&r->locations);
    map_free(&r->row_by_stack);
    for (size_t i = 0; i < MAX_VALUES; i++)
        vec_free(&r->weights[i]);
}

static size_t values_per_line(const struct reader *r)
{
    return r->meaning == COMPARISON ? 2 : 1;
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
    const char *path = ends_with(name, "_[k]")   ? "[kernel]"
                       : ends_with(name, "_[j]") ? "[JIT]"
                                                 : "";
    location_id location = import_named_location(&r->builder, import_module(&r->builder, path),
                                                 name, NULL, (struct frame){ 0 });
    r->builder.failed |= !vec_push(&r->locations, location);
    return location;
}

/* Lines with one stack share a row, which counts them unless the file gives its samples. */
static bool add_values(struct reader *r, stack_id callers, const char *leaf, size_t length,
                       const long double *values, struct error *err)
{
    stack_id stack =
        length ? builder_stack(&r->builder, callers, location_of(r, leaf, length)) : callers;
    uint32_t row = map_get(&r->row_by_stack, stack);
    if (row == MAP_ABSENT) {
        row = (uint32_t)r->weights[0].count;
        for (uint32_t i = 0; i < values_per_line(r); i++) {
            r->builder.failed |=
                !vec_push(&r->weights[i], 0) || !map_put(&r->row_by_stack, stack, row);
            if (!import_sample(&r->builder, i, &(struct sample){ stack }, err))
                return false;
        }
    }
    for (size_t i = 0; i < values_per_line(r); i++) {
        uint32_t *count = &r->builder.profile->events.items[i].samples.count[row];
        long double more = r->meaning == SAMPLE_COUNTS ? values[i] : 1;
        if (more < 0 || more != rintl(more) || *count + more > UINT32_MAX)
            return error_set(err, EBADMSG,
                             "%Lg cannot be a count of samples; write `" DECLARATION
                             " weight` at the top instead",
                             more);
        r->weights[i].items[row] += values[i];
        *count += (uint32_t)more;
    }
    return true;
}

/* Makes the events, and adds the lines that waited for this. */
static bool decide(struct reader *r, enum meaning meaning, struct error *err)
{
    static const char *const names[][MAX_VALUES] = { { "weight" }, { "before", "after" } };
    uint32_t event;
    r->meaning = meaning;
    for (size_t i = 0; i < values_per_line(r); i++)
        if (!import_event(&r->builder,
                          meaning == SAMPLE_COUNTS ? "samples" : names[meaning == COMPARISON][i],
                          UNIT_COUNT, SAMPLE_COUNT, &event, err))
            return false;
    if (meaning != SAMPLE_COUNTS)
        import_note_uncounted(&r->builder, "line");
    if (r->survey.failed)
        return error_no_memory(err);
    vec_each(line, &r->survey.lines) {
        struct interned leaf = r->survey.leaves.entries.items[line->leaf];
        long double values[MAX_VALUES] = { line->second, line->second };
        if (meaning == COMPARISON)
            take_last_number(leaf.bytes, &leaf.size, &values[0]);
        if (!add_values(r, line->callers, leaf.bytes, leaf.size, values, err))
            return false;
    }
    return true;
}

static void warn_of_doubt(struct reader *r, bool is_comparison)
{
    char text[256];
    snprintf(text, sizeof text,
             "From line %" PRIu64 " on, lines end in two numbers, and it is not certain what the "
             "first is. %s",
             r->first_line,
             is_comparison ? "They were read as the events `before` and `after`."
                           : "It was read as the end of a frame's name.");
    builder_notice(&r->builder, IMPORT_WARNING "columns", text,
                   "To settle it, begin the file with the line `" DECLARATION
                   " weight` or `" DECLARATION " before after`.");
}

static bool decide_at_end(struct reader *r, struct error *err)
{
    if (!r->survey.lines.count)
        return decide(r, WEIGHTS, err);
    struct column_verdict verdict = column_survey_judge(&r->survey);
    if (!verdict.is_certain)
        warn_of_doubt(r, verdict.is_comparison);
    return decide(r, verdict.is_comparison ? COMPARISON : WEIGHTS, err);
}

/* A line with one number shows that the file is not a comparison, unless that line is truncated or
 * wrong. */
static bool decide_at_single_value(struct reader *r, struct error *err)
{
    if (r->text.unterminated)
        return decide_at_end(r, err);
    struct column_verdict verdict = column_survey_judge(&r->survey);
    bool seemed_comparison = verdict.is_comparison && verdict.is_certain;
    if (seemed_comparison && r->survey.lines.count >= ESTABLISHED_LINES)
        return decide(r, COMPARISON, err);
    if (seemed_comparison && r->survey.lines.count > TITLE_NUMBERS)
        warn_of_doubt(r, false);
    return decide(r, WEIGHTS, err);
}

static bool read_declaration(struct reader *r, struct error *err)
{
    static const char *const words[] = {
        [WEIGHTS] = "weight", [SAMPLE_COUNTS] = "samples", [COMPARISON] = "before after"
    };
    const char *word = skip_blanks(skip_blanks(r->text.line) + strlen(DECLARATION));
    for (enum meaning meaning = WEIGHTS; meaning < COUNT_OF(words); meaning++) {
        if (strcmp(word, words[meaning]) != 0)
            continue;
        /* Files that were joined with `cat` repeat it. */
        if (meaning == r->meaning)
            return true;
        if (r->first_line || r->meaning != UNDECIDED)
            return refuse_line(&r->text, "`" DECLARATION "` only once, above the stacks", err);
        return decide(r, meaning, err);
    }
    return refuse_line(&r->text, "`" DECLARATION "` and then weight, samples or before after", err);
}

/* The first `length` bytes of the line are its frames. */
static bool add_line(struct reader *r, size_t length, const long double *values, struct error *err)
{
    const char *name = MIN(skip_blanks(r->text.line), r->text.line + length);
    const char *end = r->text.line + length;
    stack_id callers = 0;
    size_t depth = 0;
    for (const char *stop; (stop = memchr(name, ';', (size_t)(end - name))); name = stop + 1) {
        if (!import_check_depth(++depth, err))
            return false;
        if (r->meaning == UNDECIDED)
            column_survey_caller(&r->survey, name, (size_t)(stop - name), depth == 1);
        callers = builder_stack(&r->builder, callers, location_of(r, name, (size_t)(stop - name)));
    }
    if (!import_check_depth(depth + (name < end), err))
        return false;
    if (r->meaning != UNDECIDED)
        return add_values(r, callers, name, (size_t)(end - name), values, err);
    struct numbered_line line = { .callers = callers, .second = values[0] };
    take_last_number(r->text.line, &length, &line.first);
    column_survey_line(&r->survey, line, name, (size_t)(end - name));
    return import_check_rows(r->survey.lines.count, err);
}

static bool read_line(struct reader *r, struct error *err)
{
    if (!r->first_line)
        r->first_line = r->text.number;
    if (r->meaning == UNDECIDED && count_values(&r->text) == 1 && !decide_at_single_value(r, err))
        return false;
    long double values[MAX_VALUES] = { 0 };
    size_t length = r->text.length, missing = values_per_line(r);
    while (missing && take_last_number(r->text.line, &length, &values[missing - 1]))
        missing--;
    if (r->text.unterminated && (missing || r->text.source->truncated)) {
        import_mark_truncated(r->builder.profile, r->text.offset);
        return true;
    }
    if (missing)
        return refuse_line(&r->text,
                           r->meaning == COMPARISON
                               ? "a stack and two numbers, as on the lines above"
                               : "a stack, a space and a plain number",
                           err);
    return add_line(r, length, values, err) || error_prefix(err, "line %" PRIu64, r->text.number);
}

static bool read_folded(struct source *source, struct profile *profile, void *context,
                        struct error *err)
{
    (void)context;
    uint64_t first_data_line = find_data(source->data.data, source->data.size);
    SCOPED(reader_free) struct reader r = { { profile } };
    struct preamble preamble = { 0 };
    r.text.source = source;
    while (text_next_line(&r.text, err)) {
        if (starts_with(skip_blanks(r.text.line), DECLARATION)) {
            if (!read_declaration(&r, err))
                return false;
        } else if (is_comment_or_message(&r.text)) {
            keep_perf_message(&r.builder, r.text.line);
        } else if (r.text.number < first_data_line) {
            preamble_add(&preamble, r.text.number, r.text.line);
        } else if (!read_line(&r, err)) {
            return false;
        }
    }
    if (r.text.failed || (r.meaning == UNDECIDED && !decide_at_end(&r, err)))
        return false;
    for (size_t i = 0; i < values_per_line(&r); i++)
        if (!import_set_weights(&profile->events.items[i], &r.weights[i], err))
            return false;
    preamble_report(&preamble, &r.builder);
    return builder_check(&r.builder, err);
}

const struct importer folded_importer = { "folded stacks", recognise_folded, read_folded };
