#include "core/formats/import/json_file.h"

#include "core/formats/import/parts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#define SAVE_AGAIN "; save or copy the profile again"

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (is_blank(*at) || *at == '\n' || *at == '\r'))
        at++;
    return at;
}

/* Returns the offset of the first line that starts the root, or `size` if there is none. */
static size_t find_root(struct json_file *file, const char *text, size_t size)
{
    const char *line = text, *end = text + size;
    for (uint64_t number = 1; line < end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *line_end = newline ? newline : end, *start = skip_space(line, line_end);
        line = newline ? newline + 1 : end;
        if (start == line_end)
            continue;
        const char *second = skip_space(start + 1, end);
        if (second < end && *start == '{' && *second == '"')
            return (size_t)(start - text);
        /* Objects further down would be the elements of an array. */
        if (second < end && *start == '[' && *second == '{')
            return file->may_be_array ? (size_t)(start - text) : size;
        char title[256];
        snprintf(title, sizeof title, "%.*s", (int)(line_end - start), start);
        title[strcspn(title, "\r")] = '\0';
        if (title[0] != '#' && !is_perf_message(title))
            preamble_add(&file->preamble, number, title);
    }
    return size;
}

static uint64_t count_newlines(const uint8_t *text, size_t size)
{
    uint64_t count = 0;
    for (const uint8_t *at = text; (at = memchr(at, '\n', size - (size_t)(at - text))); at++)
        count++;
    return count;
}

static bool feed_source(struct json_parser *parser, struct source *source, size_t skipped,
                        struct error *err)
{
    struct buffer *data = &source->data;
    for (uint64_t line = 1; data->size; skipped = 0) {
        size_t accepted = skipped;
        bool ok =
            json_parser_feed(parser, data->data + skipped, data->size - skipped, &accepted, err);
        line += count_newlines(data->data, accepted);
        if (!ok && err->code == EFBIG)
            return error_append(err, "; record for a shorter time, or save it as folded stacks or "
                                     "pprof");
        if (!ok && err->code == ENOMEM)
            return false;
        if (!ok) {
            error_prefix(err, "line %" PRIu64 ", byte %" PRIu64, line,
                         source_offset(source) + accepted);
            return error_append(err, "; fix that place, or save the profile again");
        }
        data->size = 0;
        if (!source_read_more(source, err))
            return false;
    }
    return true;
}

bool json_file_read(struct json_file *file, struct source *source, struct error *err)
{
    size_t start = find_root(file, (const char *)source->data.data, source->data.size);
    if (start == source->data.size)
        return error_set(err, EBADMSG, "line 1: expected a JSON object" SAVE_AGAIN);
    struct json_parser *parser = json_parser_new(&file->values);
    if (!parser)
        return error_no_memory(err);
    bool ok = feed_source(parser, source, start, err);
    file->root = json_parser_finish(parser);
    file->size = source->delivered;
    return ok && (file->root || error_no_memory(err));
}

const struct json *json_file_peek(struct json_file *file, const void *bytes, size_t size)
{
    size_t start = looks_like_text(bytes, size) ? find_root(file, bytes, size) : size;
    struct json_parser *parser = start < size ? json_parser_new(&file->values) : NULL;
    if (!parser)
        return NULL;
    file->failed = !json_parser_feed(parser, (const uint8_t *)bytes + start, size - start, &start,
                                     &file->failure);
    file->root = json_parser_finish(parser);
    return file->root;
}

void json_file_free(struct json_file *file)
{
    buffer_free(&file->values);
}

bool json_file_check(const struct json_file *file, struct error *err)
{
    if (file->failed)
        *err = file->failure;
    return !file->failed;
}

bool json_file_finish(struct json_file *file, struct builder *builder, struct error *err)
{
    preamble_report(&file->preamble, builder);
    if (json_is_truncated(file->root))
        import_mark_truncated(builder->profile, file->size);
    file->root = NULL;
    buffer_free(&file->values);
    return json_file_check(file, err) && builder_check(builder, err);
}

bool json_fail_with(struct json_file *file, const struct json *value, const struct error *cause)
{
    if (file->failed)
        return false;
    SCOPED(buffer_free) struct buffer path = { 0 };
    json_add_path(&path, file->root, value);
    file->failed = true;
    file->failure = *cause;
    if (path.size)
        error_prefix(&file->failure, "%.200s", buffer_text(&path));
    return false;
}

bool json_fail(struct json_file *file, const struct json *value, const char *format, ...)
{
    if (file->failed)
        return false;
    struct error cause = { .code = EBADMSG };
    va_list args;
    va_start(args, format);
    vsnprintf(cause.text, sizeof cause.text, format, args);
    va_end(args);
    error_append(&cause, SAVE_AGAIN);
    return json_fail_with(file, value, &cause);
}

bool json_fail_missing(struct json_file *file, const struct json *object, const char *key)
{
    if (json_is_truncated(object))
        return json_fail(file, object,
                         "truncated at byte %" PRIu64
                         ", before the end of \"%s\", without which nothing can be read",
                         file->size, key);
    return json_fail(file, object, "\"%s\" is missing", key);
}

const struct json *json_expect_array(struct json_file *file, const struct json *value)
{
    if (value && json_kind(value) != JSON_KIND_ARRAY)
        json_fail(file, value, "expected an array");
    return file->failed ? NULL : value;
}

long double json_expect_number(struct json_file *file, const struct json *value)
{
    const char *text = json_as_number(value);
    long double number;
    if (text && parse_weight(text, strlen(text), &number))
        return number;
    if (value)
        json_fail(file, value, "expected a number");
    return 0;
}
