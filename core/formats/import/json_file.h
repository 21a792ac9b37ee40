/* A profile in JSON: an object, perhaps below a title, and perhaps truncated. The first failure is
 * kept, so a reader checks once, with json_file_check. */
#pragma once

#include "core/base/json_reader.h"
#include "core/formats/import/stray_lines.h"

/* Zero-initialise it. */
struct json_file {
    bool may_be_array; /* of objects; the reader sets it */
    const struct json *root;
    struct buffer values;
    struct preamble preamble;
    uint64_t size;
    bool failed;
    struct error failure;
};

bool json_file_read(struct json_file *file, struct source *source, struct error *err) MUST_CHECK;
/* Parses the first bytes of a file, up to any syntax error. Returns NULL unless they start a
 * root. */
const struct json *json_file_peek(struct json_file *file, const void *bytes, size_t size);
void json_file_free(struct json_file *file);

bool json_file_check(const struct json_file *file, struct error *err) MUST_CHECK;
/* Reports the title, marks a truncated profile, frees the values, and checks the file and the
 * builder. */
bool json_file_finish(struct json_file *file, struct builder *builder, struct error *err)
    MUST_CHECK;

/* These record a failure with the path of the value, and return false. */
bool json_fail(struct json_file *file, const struct json *value, const char *format, ...)
    PRINTF_LIKE(3);
bool json_fail_with(struct json_file *file, const struct json *value, const struct error *cause);
/* The object lacks this member, perhaps because the file ends before it. */
bool json_fail_missing(struct json_file *file, const struct json *object, const char *key);

/* These fail on a value of another kind. An absent value is an empty array, or 0. */
const struct json *json_expect_array(struct json_file *file, const struct json *value);
long double json_expect_number(struct json_file *file, const struct json *value);
