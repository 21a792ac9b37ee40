/* Finds the values in a JSON text without building them, so that an array of millions costs no more
 * than its text, and a cut file still gives what it holds. jansson then builds each small one.
 * A failure sticks and ends every walk: check it once, with json_check. */
#pragma once

#include "core/formats/import/stray_lines.h"

#include <jansson.h>

enum { JSON_MAX_SIZE = 1 << 30, JSON_MAX_BUILT_SIZE = 32 << 20 };

/* The text of one value. Zero means absent. */
struct span {
    const char *start, *end;
    bool cut; /* the file ends inside it */
};

/* Zero-initialise it. */
struct json_file {
    struct text_reader text;
    struct span root; /* an object */
    struct preamble preamble;
    bool failed;
    struct error failure;
};

bool json_open(struct json_file *file, struct source *source, struct error *err) MUST_CHECK;
/* Opens only the first bytes of a file. False unless they begin an object. */
bool json_peek(struct json_file *file, const void *bytes, size_t size) MUST_CHECK;
void json_close(struct json_file *file);
bool json_check(const struct json_file *file, struct error *err) MUST_CHECK;
/* Fails, naming the line and byte of `at`. */
bool json_fail(struct json_file *file, const char *at, const char *format, ...) PRINTF_LIKE(3);
/* Fails with the error, placed at the value. */
bool json_fail_with(struct json_file *file, struct span value, const struct error *cause);
/* Fails since the object lacks the member, or since the file was cut before it. */
bool json_fail_missing(struct json_file *file, struct span object, const char *name);
/* Reports the preamble, and marks the profile if the file was cut. */
bool json_finish(struct json_file *file, struct builder *builder, struct error *err) MUST_CHECK;

/* Sets values[i] to the member called names[i], unless that is absent or null. Names end in NULL.
 */
void json_members(struct json_file *file, struct span object, const char *const *names,
                  struct span *values);
/* Steps to an array's next element. Start from a zero *element. An absent array is empty. Only an
 * array or object is given cut; any other cut value ends the walk. */
bool json_next(struct json_file *file, struct span array, struct span *element);

/* The value as jansson's, with every number a real. NULL if it is absent, and on failure. */
json_t *json_build(struct json_file *file, struct span value);
/* 0 if it is absent, and on failure. */
long double json_span_number(struct json_file *file, struct span value);
/* The string member of a built object, or "". */
const char *json_text_at(const json_t *object, const char *name);
/* Its whole-number member, or `absent` if it has none within 53 bits. */
int64_t json_whole_at(const json_t *object, const char *name, int64_t absent);
int64_t json_whole(const json_t *value, int64_t absent);

static inline void json_release(json_t **value)
{
    json_decref(*value);
}
