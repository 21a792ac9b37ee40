/* A packed value starts with a byte that gives its kind:
 *
 *   string             '"', its bytes, NUL
 *   number             its text, NUL
 *   null, false, true  'n', 'f' or 't', NUL
 *   array, object      '[' or '{', a uint32_t with its whole size and TRUNCATED, its items, ']'
 */
#include "core/base/json_reader.h"

#include "core/base/oom.h"
#include "core/base/vec.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#define TRUNCATED (UINT32_C(1) << 31)
enum { HEADER_SIZE = 1 + sizeof(uint32_t), END = ']', PIECE = 64 << 10 };

struct json_parser {
    yajl_handle yajl;
    struct buffer *values;
    uint32_t open[JSON_MAX_DEPTH]; /* the offsets of the open arrays and objects */
    size_t depth;
    size_t key_start, key_end; /* of the last key */
    size_t pending;            /* an upper bound on the unfinished token that yajl has buffered */
    bool saw_nul;

    /* yajl's memory: see reserve. */
    VEC(void *) blocks;
    char *spare;
    size_t spare_size;
};

/* yajl does not check its allocations, so it gets them from memory that is reserved before each
 * piece. It has two buffers that double until they fit a token, so each takes less than four times
 * the longest token in all. Its stack takes one byte for each level and grows by 128. */
static bool reserve(struct json_parser *parser, size_t longest_token)
{
    size_t needed = 8 * longest_token + (size_t)16 * JSON_MAX_DEPTH;
    if (parser->spare_size >= needed)
        return true;
    size_t size = needed + needed / 2;
    char *block = oom_check(malloc(size));
    if (!block || !vec_push(&parser->blocks, block)) {
        free(block);
        return false;
    }
    parser->spare = block;
    parser->spare_size = size;
    return true;
}

static void *reserved_realloc(void *context, void *old, size_t size)
{
    struct json_parser *parser = context;
    size_t *header = (size_t *)(void *)parser->spare;
    size_t taken = (size / sizeof *header + 2) * sizeof *header;
    parser->spare += taken;
    parser->spare_size -= taken;
    *header = size;
    if (old)
        memcpy(header + 1, old, MIN(size, ((size_t *)old)[-1]));
    return header + 1;
}

static void *reserved_malloc(void *context, size_t size)
{
    return reserved_realloc(context, NULL, size);
}

static void reserved_free(void *context, void *block)
{
    (void)context, (void)block;
}

/* yajl's callbacks return 0 to stop it. */
static int add_scalar(struct json_parser *parser, char tag, const void *text, size_t size)
{
    uint8_t *start = buffer_room(parser->values, size + 2), *at = start;
    if (!start)
        return 0;
    if (tag)
        *at++ = (uint8_t)tag;
    at = mempcpy(at, text, size);
    *at++ = 0;
    parser->values->size += (size_t)(at - start);
    return 1;
}

static int on_null(void *parser)
{
    return add_scalar(parser, 'n', "", 0);
}

static int on_boolean(void *parser, int value)
{
    return add_scalar(parser, value ? 't' : 'f', "", 0);
}

static int on_number(void *parser, const char *text, size_t size)
{
    return add_scalar(parser, 0, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
    struct json_parser *parser = context;
    size_t length = strnlen((const char *)text, size);
    parser->saw_nul |= length < size;
    return add_scalar(parser, '"', text, length);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct json_parser *parser = context;
    parser->key_start = parser->values->size;
    int added = on_string(parser, text, size);
    parser->key_end = parser->values->size;
    return added;
}

static int open_container(struct json_parser *parser, char tag)
{
    if (parser->depth == JSON_MAX_DEPTH)
        return 0;
    parser->open[parser->depth++] = (uint32_t)parser->values->size;
    buffer_add(parser->values, (char[HEADER_SIZE]){ tag }, HEADER_SIZE);
    return !parser->values->failed;
}

static int close_container(struct json_parser *parser, uint32_t flags)
{
    uint32_t start = parser->open[--parser->depth];
    buffer_add(parser->values, &(char){ END }, 1);
    if (parser->values->failed)
        return 0;
    uint32_t size = ((uint32_t)parser->values->size - start) | flags;
    memcpy(parser->values->data + start + 1, &size, sizeof size);
    return 1;
}

static int on_object(void *parser)
{
    return open_container(parser, '{');
}

static int on_array(void *parser)
{
    return open_container(parser, '[');
}

static int on_end(void *parser)
{
    return close_container(parser, 0);
}

struct json_parser *json_parser_new(struct buffer *values)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_key,
        .yajl_start_map = on_object,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct json_parser *parser = oom_check(calloc(1, sizeof *parser));
    if (!parser || !reserve(parser, 0)) {
        free(parser);
        return NULL;
    }
    yajl_alloc_funcs allocator = {
        .malloc = reserved_malloc, .realloc = reserved_realloc, .free = reserved_free, .ctx = parser
    };
    parser->values = values;
    parser->yajl = yajl_alloc(&callbacks, &allocator, parser);
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
    yajl_config(parser->yajl, yajl_allow_trailing_garbage, 1); /* json_parser_feed rejects it */
    return parser;
}

static bool is_complete(const struct json_parser *parser)
{
    return parser->values->size && !parser->depth;
}

static bool feed_piece(struct json_parser *parser, const uint8_t *text, size_t size, size_t *used,
                       struct error *err)
{
    size_t before = parser->values->size;
    if (before > JSON_MAX_SIZE)
        return error_set(err, EFBIG, "larger than the limit of %d MiB", JSON_MAX_SIZE >> 20);
    if (parser->pending > JSON_MAX_TOKEN)
        return error_set(err, EFBIG, "one value is larger than the limit of %d MiB",
                         JSON_MAX_TOKEN >> 20);
    if (!reserve(parser, parser->pending + size))
        return error_no_memory(err);
    yajl_status status = yajl_parse(parser->yajl, text, size);
    *used = status == yajl_status_ok && !is_complete(parser)
                ? size
                : yajl_get_bytes_consumed(parser->yajl);
    parser->pending = size + (parser->values->size == before ? parser->pending : 0);
    if (status == yajl_status_ok)
        return true;
    if (parser->values->failed)
        return error_no_memory(err);
    if (status == yajl_status_client_canceled)
        return error_set(err, EBADMSG, "nested more than %d levels deep", JSON_MAX_DEPTH);
    const char *cause = (const char *)yajl_get_error(parser->yajl, 0, text, size);
    return error_set(err, EBADMSG, "%.*s", (int)strcspn(cause, ".\n"), cause);
}

bool json_parser_feed(struct json_parser *parser, const uint8_t *text, size_t size,
                      size_t *accepted, struct error *err)
{
    size_t at = 0;
    bool ok = true;
    while (ok && at < size && !is_complete(parser)) {
        /* yajl scans an unfinished token again for each piece, so pieces grow with it. */
        size_t used = 0, piece = MAX(parser->pending / 2, (size_t)PIECE);
        ok = feed_piece(parser, text + at, MIN(size - at, piece), &used, err);
        at += used;
    }
    while (ok && at < size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    *accepted += at;
    if (ok && at < size)
        return error_set(err, EBADMSG, "more text follows the JSON");
    return ok;
}

const struct json *json_parser_finish(struct json_parser *parser)
{
    struct buffer *values = parser->values;
    if (values->size == parser->key_end)
        values->size = parser->key_start; /* a key without its value */
    while (parser->depth)
        close_container(parser, TRUNCATED);
    vec_each(block, &parser->blocks)
        free(*block);
    vec_free(&parser->blocks);
    free(parser);
    if (!values->size)
        return NULL;
    buffer_add(values, &(char){ END }, 1); /* so that the root has no next item */
    return values->failed ? NULL : (const struct json *)values->data;
}

const struct json *json_parse(struct buffer *values, const struct buffer *text)
{
    struct json_parser *parser = json_parser_new(values);
    if (!parser)
        return NULL;
    struct error ignored;
    size_t accepted = 0;
    yajl_config(parser->yajl, yajl_dont_validate_strings, 0);
    bool is_valid = json_parser_feed(parser, text->data, text->size, &accepted, &ignored) &&
                    is_complete(parser) && !parser->saw_nul;
    const struct json *root = json_parser_finish(parser);
    return is_valid && json_kind(root) >= JSON_KIND_ARRAY ? root : NULL;
}

static const char *bytes_of(const struct json *value)
{
    return (const char *)value;
}

enum json_kind json_kind(const struct json *value)
{
    if (!value)
        return JSON_KIND_ABSENT;
    switch (*bytes_of(value)) {
    case 'n':
        return JSON_KIND_NULL;
    case 'f':
        return JSON_KIND_FALSE;
    case 't':
        return JSON_KIND_TRUE;
    case '"':
        return JSON_KIND_STRING;
    case '[':
        return JSON_KIND_ARRAY;
    case '{':
        return JSON_KIND_OBJECT;
    default:
        return JSON_KIND_NUMBER;
    }
}

/* Returns 0 unless the value is an array or object. */
static uint32_t header_of(const struct json *value)
{
    uint32_t header = 0;
    if (value && (*bytes_of(value) == '[' || *bytes_of(value) == '{'))
        memcpy(&header, bytes_of(value) + 1, sizeof header);
    return header;
}

static size_t size_of(const struct json *value)
{
    uint32_t header = header_of(value);
    return header ? header & ~TRUNCATED : strlen(bytes_of(value)) + 1;
}

bool json_is_truncated(const struct json *value)
{
    return header_of(value) & TRUNCATED;
}

static const struct json *item_at(const char *at)
{
    return *at == END ? NULL : (const struct json *)at;
}

const struct json *json_first(const struct json *container)
{
    return header_of(container) ? item_at(bytes_of(container) + HEADER_SIZE) : NULL;
}

const struct json *json_next(const struct json *item)
{
    return item ? item_at(bytes_of(item) + size_of(item)) : NULL;
}

const struct json *json_get(const struct json *object, const char *key)
{
    const struct json *found = NULL;
    if (json_kind(object) != JSON_KIND_OBJECT)
        return NULL;
    json_each_key(name, object)
        if (bytes_of(name)[1] == key[0] && strcmp(json_as_string(name), key) == 0)
            found = json_next(name);
    return json_kind(found) == JSON_KIND_NULL ? NULL : found;
}

bool json_has_only(const struct json *object, const char *const *keys)
{
    uint64_t seen = 0;
    if (json_kind(object) != JSON_KIND_OBJECT)
        return false;
    json_each_key(name, object) {
        unsigned i = 0;
        while (keys[i] && strcmp(keys[i], json_as_string(name)) != 0)
            i++;
        if (!keys[i] || seen >> i & 1)
            return false;
        seen |= UINT64_C(1) << i;
    }
    return true;
}

bool json_contains(const struct json *container, const char *string) // NOLINT(misc-no-recursion)
{
    json_each(item, container) {
        const char *text = json_as_string(item);
        if (text ? strcmp(text, string) == 0 : json_contains(item, string))
            return true;
    }
    return false;
}

const char *json_as_string(const struct json *value)
{
    return json_kind(value) == JSON_KIND_STRING ? bytes_of(value) + 1 : NULL;
}

const char *json_as_number(const struct json *value)
{
    return json_kind(value) == JSON_KIND_NUMBER ? bytes_of(value) : NULL;
}

int64_t json_as_whole(const struct json *value, int64_t otherwise)
{
    const char *text = json_as_number(value);
    if (!text)
        return otherwise;
    double number = strtod(text, NULL);
    return fabs(number) < 0x1p53 && number == floor(number) ? (int64_t)number : otherwise;
}

const char *json_text(const struct json *object, const char *key)
{
    const char *text = json_as_string(json_get(object, key));
    return text ? text : "";
}

void json_add_path(struct buffer *path, const struct json *root, const struct json *value)
{
    for (const struct json *container = root; container != value;) {
        const struct json *key = NULL, *item = json_first(container);
        size_t index = 0;
        for (; bytes_of(item) + size_of(item) <= bytes_of(value); index++) {
            key = item;
            item = json_next(item);
        }
        if (json_kind(container) == JSON_KIND_ARRAY)
            buffer_printf(path, "[%zu]", index);
        else
            buffer_printf(path, "%s%s", container == root ? "" : ".", json_as_string(key));
        container = item;
    }
}
