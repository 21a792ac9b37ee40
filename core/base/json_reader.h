/* Reads JSON. yajl parses the text piece by piece, and the values are packed into one buffer that
 * is about the size of the minified text. A tree of allocated nodes takes 10 to 15 times as much.
 */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

enum { JSON_MAX_SIZE = 1 << 30, JSON_MAX_TOKEN = 32 << 20, JSON_MAX_DEPTH = 2048 };

/* A value inside the buffer that it was parsed into. All functions accept NULL, an absent value. */
struct json;

/* Returns the object or array in `text`, packed into the empty buffer `values`. Returns NULL if the
 * text is anything else or contains \u0000, or if memory runs out. */
const struct json *json_parse(struct buffer *values, const struct buffer *text);

/* The same in pieces, for a file. Its strings are bytes: they need not be UTF-8, and end at a NUL.
 */
struct json_parser;
struct json_parser *json_parser_new(struct buffer *values); /* returns NULL if memory runs out */
/* Parses the next piece, and adds the number of bytes that it accepted to *accepted. */
bool json_parser_feed(struct json_parser *parser, const uint8_t *text, size_t size,
                      size_t *accepted, struct error *err) MUST_CHECK;
/* Frees the parser and returns the root, or NULL if there is none. Arrays and objects that are
 * still open keep their complete values, and are marked as truncated. */
const struct json *json_parser_finish(struct json_parser *parser);

enum json_kind {
    JSON_KIND_ABSENT,
    JSON_KIND_NULL,
    JSON_KIND_FALSE,
    JSON_KIND_TRUE,
    JSON_KIND_NUMBER,
    JSON_KIND_STRING,
    JSON_KIND_ARRAY,
    JSON_KIND_OBJECT,
};

enum json_kind json_kind(const struct json *value);
bool json_is_truncated(const struct json *value);

/* These return NULL after the last item. The items of an object are its keys and values in turn. */
const struct json *json_first(const struct json *container);
const struct json *json_next(const struct json *item);
#define json_each(item, array) \
    for (const struct json *item = json_first(array); item; item = json_next(item))
#define json_each_key(key, object) \
    for (const struct json *key = json_first(object); key; key = json_next(json_next(key)))

/* Returns the last member with this key, or NULL if there is none or it is null. */
const struct json *json_get(const struct json *object, const char *key);
/* Whether this is an object whose keys are all in the list, which ends in NULL, and none repeats.
 */
bool json_has_only(const struct json *object, const char *const *keys);
/* Whether the string occurs as a key or a value anywhere in an array or object. */
bool json_contains(const struct json *container, const char *string);

/* These return NULL for a value of another kind. A number is as it was written. */
const char *json_as_string(const struct json *value);
const char *json_as_number(const struct json *value);
/* Returns `otherwise` unless the value is a whole number within 53 bits. */
int64_t json_as_whole(const struct json *value, int64_t otherwise);
/* Returns the string member with this key, or "". */
const char *json_text(const struct json *object, const char *key);

/* Appends the path from the root to a value inside it, such as profiles[0].samples[12]. */
void json_add_path(struct buffer *path, const struct json *root, const struct json *value);
