/* Writes JSON straight to a sink, so that a large reply is never held as a tree. Each function
 * takes the member's key, which is NULL for an array's item and for the outermost value. */
#pragma once

#include "core/base/sink.h"

/* Start from { .sink = sink }. */
struct json_writer {
    struct sink *sink;
    bool needs_comma;
};

void jw_object(struct json_writer *json, const char *key);
void jw_end_object(struct json_writer *json);
void jw_array(struct json_writer *json, const char *key);
void jw_end_array(struct json_writer *json);

/* Bytes that are not UTF-8 become U+FFFD, and those that control a terminal are escaped. */
void jw_string(struct json_writer *json, const char *key, const char *text);
void jw_int(struct json_writer *json, const char *key, int64_t value);
/* Exactly value / 10^decimals. */
void jw_decimal(struct json_writer *json, const char *key, int64_t value, unsigned decimals);
void jw_double(struct json_writer *json, const char *key, double value); /* must be finite */
/* These write null in place of a NULL text, or of a value that is not known. */
void jw_string_or_null(struct json_writer *json, const char *key, const char *text);
void jw_double_or_null(struct json_writer *json, const char *key, bool is_known, double value);
void jw_bool(struct json_writer *json, const char *key, bool value);
/* Text that is JSON already, such as "null" or "[]". */
void jw_literal(struct json_writer *json, const char *key, const char *literal);
