#include "core/formats/import/json_spans.h"

#include "core/base/json_parse.h"
#include "core/formats/import/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

static const char *text_start(const struct json_file *file)
{
    return (const char *)file->text.text.data;
}

static const char *text_end(const struct json_file *file)
{
    return text_start(file) + file->text.text.size;
}

static uint64_t offset_of(const struct json_file *file, const char *at)
{
    return text_stored_size(&file->text, text_start(file), (size_t)(at - text_start(file)));
}

static bool is_space(char c)
{
    return is_blank(c) || c == '\n' || c == '\r';
}

/* The text ends in a NUL, which stops this. */
static const char *skip_space(const char *text)
{
    while (is_space(*text))
        text++;
    return text;
}

bool json_fail(struct json_file *file, const char *at, const char *format, ...)
{
    if (file->failed)
        return false;
    file->failed = true;
    uint64_t line = 1;
    for (const char *c = text_start(file); c < at; c++)
        line += *c == file->text.terminator;
    char cause[512];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return error_set(&file->failure, EBADMSG, "line %" PRIu64 ", byte %" PRIu64 ": %s%s", line,
                     offset_of(file, at), cause,
                     strchr(cause, ';') ? "" : "; save or copy the profile again");
}

bool json_fail_with(struct json_file *file, struct span value, const struct error *cause)
{
    if (!file->failed) {
        json_fail(file, value.start, "%s", cause->text);
        file->failure.code = cause->code;
    }
    return false;
}

bool json_fail_missing(struct json_file *file, struct span object, const char *name)
{
    if (object.cut)
        return json_fail(file, object.end,
                         "cut short before the end of \"%s\", without which nothing can be read",
                         name);
    return json_fail(file, object.start, "\"%s\" is missing", name);
}

bool json_check(const struct json_file *file, struct error *err)
{
    if (file->failed)
        *err = file->failure;
    return !file->failed;
}

/* What follows the string that opens here, or NULL. */
static const char *skip_string(const char *text, const char *end)
{
    for (text++; text < end; text += *text == '\\' ? 2 : 1)
        if (*text == '"')
            return text + 1;
    return NULL;
}

static struct span span_at(const char *start, const char *end)
{
    const char *at = start;
    if (*start == '"') {
        at = skip_string(start, end);
    } else if (*start == '{' || *start == '[') {
        size_t depth = 0;
        do {
            depth += *at == '{' || *at == '[';
            depth -= *at == '}' || *at == ']';
            at = *at == '"' ? skip_string(at, end) : at + 1;
        } while (at && at < end && depth);
        at = depth ? NULL : at;
    } else {
        while (at < end && *at != ',' && *at != ']' && *at != '}' && !is_space(*at))
            at++;
        at = at < end ? at : NULL;
    }
    return (struct span){ start, at ? at : end, !at };
}

static bool find_root(struct json_file *file)
{
    const char *line = buffer_text(&file->text.text);
    for (uint64_t number = 1; line; number++) {
        const char *start = skip_blanks(line + (starts_with_text(line, "\xef\xbb\xbf") ? 3 : 0));
        if (*start == '{' && *skip_space(start + 1) == '"') {
            file->root = span_at(start, text_end(file));
            return true;
        }
        /* Objects further down are the elements of an array. */
        if (*start == '[' && *skip_space(start + 1) == '{')
            return false;
        char text[256];
        snprintf(text, sizeof text, "%.*s", (int)strcspn(start, "\r\n"), start);
        if (text[0] && text[0] != '#' && !is_perf_message(text))
            preamble_add(&file->preamble, number, text);
        line = strchr(line, file->text.terminator);
        line = line ? line + 1 : NULL;
    }
    return false;
}

bool json_open(struct json_file *file, struct source *source, struct error *err)
{
    if (!text_open(&file->text, source, err) || !text_read_all(&file->text, JSON_MAX_SIZE, err))
        return false;
    if (!find_root(file))
        return error_set(err, EBADMSG, "line 1: expected a JSON object; save the profile again");
    const char *rest = skip_space(file->root.end);
    if (rest < text_end(file) && *rest != '\032')
        json_fail(file, rest, "more text follows the profile; remove it");
    return json_check(file, err);
}

bool json_peek(struct json_file *file, const void *bytes, size_t size)
{
    return text_peek(&file->text, bytes, size) && find_root(file);
}

void json_close(struct json_file *file)
{
    text_close(&file->text);
}

bool json_finish(struct json_file *file, struct builder *builder, struct error *err)
{
    preamble_report(&file->preamble, builder);
    if (file->root.cut)
        import_mark_cut(builder->profile, offset_of(file, file->root.end));
    return json_check(file, err) && builder_check(builder, err);
}

/* Steps over `mark`. NULL if the file ends here, and on failure. */
static const char *expect(struct json_file *file, const char *at, char mark)
{
    at = skip_space(at);
    if (at < text_end(file) && *at != mark)
        json_fail(file, at, "expected '%c'", mark);
    return *at == mark ? skip_space(at + 1) : NULL;
}

/* Where the item after `previous` begins, or NULL. */
static const char *next_item(struct json_file *file, struct span container, struct span previous,
                             const char marks[2])
{
    if (file->failed || !container.start ||
        (previous.start && *skip_space(previous.end) == marks[1]))
        return NULL;
    const char *at =
        previous.start ? expect(file, previous.end, ',') : expect(file, container.start, marks[0]);
    return !at || at == text_end(file) || (!previous.start && *at == marks[1]) ? NULL : at;
}

static bool take_value(struct json_file *file, const char *at, struct span *value)
{
    if (!at)
        return false;
    *value = span_at(at, text_end(file));
    if (value->cut)
        return *at == '{' || *at == '[';
    return value->end > at || json_fail(file, at, "expected a value");
}

bool json_next(struct json_file *file, struct span array, struct span *element)
{
    return take_value(file, next_item(file, array, *element, "[]"), element);
}

static bool span_is(struct span span, const char *text, size_t margin)
{
    size_t length = strlen(text);
    return (size_t)(span.end - span.start) == length + 2 * margin &&
           memcmp(span.start + margin, text, length) == 0;
}

void json_members(struct json_file *file, struct span object, const char *const *names,
                  struct span *values)
{
    struct span name, value = { 0 };
    while (take_value(file, next_item(file, object, value, "{}"), &name) &&
           (*name.start == '"' || json_fail(file, name.start, "expected a name in quotes")) &&
           take_value(file, expect(file, name.end, ':'), &value))
        for (size_t i = 0; names[i]; i++)
            if (span_is(name, names[i], 1) && !span_is(value, "null", 0))
                values[i] = value;
}

json_t *json_build(struct json_file *file, struct span value)
{
    if (!value.start || file->failed)
        return NULL;
    if (value.end - value.start > JSON_MAX_BUILT_SIZE) {
        json_fail(file, value.start,
                  "one value is larger than the limit of %d MiB; make a smaller profile",
                  JSON_MAX_BUILT_SIZE >> 20);
        return NULL;
    }
    json_error_t fault;
    json_t *built = json_parse(value.start, (size_t)(value.end - value.start),
                               JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
    if (!built)
        json_fail(file, value.start + MAX(fault.position, 0), "%s", fault.text);
    return built;
}

long double json_span_number(struct json_file *file, struct span value)
{
    long double number;
    if (!value.start)
        return 0;
    if (parse_weight(value.start, (size_t)(value.end - value.start), &number))
        return number;
    json_fail(file, value.start, "expected a number");
    return 0;
}

const char *json_text_at(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

int64_t json_whole(const json_t *value, int64_t absent)
{
    double number = json_real_value(value);
    return json_is_real(value) && fabs(number) < 0x1p53 && number == floor(number) ? (int64_t)number
                                                                                   : absent;
}

int64_t json_whole_at(const json_t *object, const char *name, int64_t absent)
{
    return json_whole(json_object_get(object, name), absent);
}
