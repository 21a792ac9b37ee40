#include "core/base/json_writer.h"

#include "core/base/text.h"

static void write_escape(struct sink *sink, const char *character, size_t length)
{
    unsigned code = (uint8_t)character[0] & (length == 1 ? 0x7fu : 0x7fu >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | ((uint8_t)character[i] & 0x3fu);
    char escape[16];
    snprintf(escape, sizeof escape, code == '"' || code == '\\' ? "\\%c" : "\\u%04x", code);
    sink_text(sink, escape);
}

static void write_quoted(struct sink *sink, const char *text)
{
    sink_char(sink, '"');
    for (size_t length; *text; text += MAX(length, (size_t)1)) {
        length = printable_length(text);
        if (length && *text != '"' && *text != '\\') {
            sink_write(sink, text, length);
            continue;
        }
        length = utf8_length(text);
        if (length)
            write_escape(sink, text, length);
        else
            sink_text(sink, UTF8_REPLACEMENT);
    }
    sink_char(sink, '"');
}

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        sink_char(json->sink, ',');
    json->needs_comma = true;
    if (key) {
        write_quoted(json->sink, key);
        sink_char(json->sink, ':');
    }
}

void jw_object(struct json_writer *json, const char *key)
{
    jw_literal(json, key, "{");
    json->needs_comma = false;
}

void jw_end_object(struct json_writer *json)
{
    sink_char(json->sink, '}');
    json->needs_comma = true;
}

void jw_array(struct json_writer *json, const char *key)
{
    jw_literal(json, key, "[");
    json->needs_comma = false;
}

void jw_end_array(struct json_writer *json)
{
    sink_char(json->sink, ']');
    json->needs_comma = true;
}

void jw_string(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    write_quoted(json->sink, text);
}

void jw_int(struct json_writer *json, const char *key, int64_t value)
{
    jw_decimal(json, key, value, 0);
}

void jw_decimal(struct json_writer *json, const char *key, int64_t value, unsigned decimals)
{
    jw_literal(json, key, decimal_text(value, decimals).text);
}

void jw_double(struct json_writer *json, const char *key, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    jw_literal(json, key, text);
}

void jw_string_or_null(struct json_writer *json, const char *key, const char *text)
{
    if (text)
        jw_string(json, key, text);
    else
        jw_literal(json, key, "null");
}

void jw_double_or_null(struct json_writer *json, const char *key, bool is_known, double value)
{
    if (is_known)
        jw_double(json, key, value);
    else
        jw_literal(json, key, "null");
}

void jw_bool(struct json_writer *json, const char *key, bool value)
{
    jw_literal(json, key, value ? "true" : "false");
}

void jw_literal(struct json_writer *json, const char *key, const char *literal)
{
    begin_value(json, key);
    sink_text(json->sink, literal);
}
