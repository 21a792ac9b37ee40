#include "core/formats/import/jfr/values.h"

#include "core/base/text.h"
#include "core/formats/import/parts.h"

#include <errno.h>
#include <inttypes.h>

enum { MAX_NESTING = 32 };

enum string_form {
    STRING_NULL = 0,
    STRING_EMPTY = 1,
    STRING_CONSTANT = 2,
    STRING_UTF8 = 3,
    STRING_UTF16 = 4,
    STRING_LATIN1 = 5,
};

bool jfr_fail(struct jfr_chunk *chunk, size_t offset, const char *what)
{
    if (!chunk->failed)
        error_set(&chunk->failure, EBADMSG,
                  "damaged at byte %" PRIu64 ", where %s; copy or record it again",
                  chunk->file_offset + offset, what);
    chunk->failed = true;
    return false;
}

bool jfr_fail_no_memory(struct jfr_chunk *chunk)
{
    chunk->failed = true;
    return error_no_memory(&chunk->failure);
}

bool jfr_count_steps(struct jfr_chunk *chunk, uint64_t steps)
{
    chunk->steps += steps;
    if (chunk->steps > (uint64_t)IMPORT_MAX_EXPANSION * chunk->size && !chunk->failed) {
        chunk->failed = true;
        error_set(&chunk->failure, EFBIG,
                  "the chunk at byte %" PRIu64 " expands to more than %d times its size, which is "
                  "the limit; record it again",
                  chunk->file_offset, IMPORT_MAX_EXPANSION);
    }
    return !chunk->failed;
}

uint64_t jfr_varint(struct cursor *in)
{
    enum { LAST_SHIFT = 56 };
    uint64_t value = 0;
    for (unsigned shift = 0; shift < LAST_SHIFT; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)cursor_u8(in) << LAST_SHIFT;
}

static struct cursor cursor_at(const struct jfr_chunk *chunk, struct jfr_value value)
{
    return (struct cursor){ .data = chunk->data, .size = chunk->size, .pos = value.offset };
}

static void skip_string(struct jfr_chunk *chunk, struct cursor *in)
{
    uint8_t form = cursor_u8(in);
    uint64_t length = form >= STRING_CONSTANT ? jfr_varint(in) : 0;
    if (form == STRING_UTF8 || form == STRING_LATIN1)
        cursor_bytes(in, length);
    for (; form == STRING_UTF16 && length && !in->overrun && jfr_count_steps(chunk, 1); length--)
        jfr_varint(in);
    if (form > STRING_LATIN1)
        jfr_fail(chunk, in->pos, "a string has an unknown encoding");
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool skip_value(struct jfr_chunk *chunk, struct cursor *in, struct jfr_value shape,
                       unsigned depth)
{
    if (!jfr_count_steps(chunk, 1))
        return false;
    if (depth > MAX_NESTING)
        return jfr_fail(chunk, in->pos, "a type contains itself");
    const struct jfr_type *type = &chunk->types.items[shape.type];
    if (shape.is_array) {
        shape.is_array = false;
        for (uint64_t left = jfr_varint(in); left && skip_value(chunk, in, shape, depth + 1);)
            left--;
    } else if (shape.is_reference || type->encoding == JFR_INT || type->encoding == JFR_LONG) {
        jfr_varint(in);
    } else if (!shape.type) {
        return jfr_fail(chunk, in->pos, "the metadata lacks a value's type");
    } else if (type->encoding == JFR_STRING) {
        skip_string(chunk, in);
    } else if (type->encoding == JFR_FIELDS) {
        for (uint32_t i = 0; i < type->field_count && !chunk->failed; i++)
            skip_value(chunk, in, chunk->fields.items[type->first_field + i].shape, depth + 1);
    } else {
        cursor_bytes(in, type->encoding == JFR_BYTE ? 1 : type->encoding == JFR_FLOAT ? 4 : 8);
    }
    if (in->overrun)
        jfr_fail(chunk, in->pos, "a value runs past the end of its record");
    return !chunk->failed;
}

bool jfr_skip(struct jfr_chunk *chunk, struct cursor *in, struct jfr_value shape)
{
    return skip_value(chunk, in, shape, 0);
}

bool jfr_read_object(struct jfr_chunk *chunk, struct cursor *in, uint32_t type,
                     struct jfr_object *object)
{
    const struct jfr_type *layout = &chunk->types.items[type];
    *object = (struct jfr_object){ 0 };
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct jfr_field *field = &chunk->fields.items[layout->first_field + i];
        struct jfr_value value = field->shape;
        value.offset = (uint32_t)in->pos;
        if (!jfr_skip(chunk, in, value))
            return false;
        object->fields[field->key] = value;
    }
    return jfr_count_steps(chunk, 1);
}

static struct jfr_constant *constant_with_key(struct jfr_chunk *chunk, uint32_t type, uint64_t key)
{
    uint32_t index = map_get(&chunk->types.items[type].constant_by_key, key);
    return index == MAP_ABSENT || chunk->failed ? NULL : &chunk->constants.items[index];
}

struct jfr_constant *jfr_constant(struct jfr_chunk *chunk, struct jfr_value reference)
{
    struct cursor in = cursor_at(chunk, reference);
    return reference.is_reference && !reference.is_array
               ? constant_with_key(chunk, reference.type, jfr_varint(&in))
               : NULL;
}

/* Returns a single value, or an absent one. */
static struct jfr_value follow(struct jfr_chunk *chunk, struct jfr_value value)
{
    const struct jfr_constant *constant = jfr_constant(chunk, value);
    if (constant)
        return constant->value;
    return value.is_reference || value.is_array || chunk->failed ? (struct jfr_value){ 0 } : value;
}

void jfr_get_object(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_object *object)
{
    value = follow(chunk, value);
    struct cursor in = cursor_at(chunk, value);
    jfr_read_object(chunk, &in, value.type, object);
}

int64_t jfr_get_number(struct jfr_chunk *chunk, struct jfr_value value)
{
    value = follow(chunk, value);
    struct cursor in = cursor_at(chunk, value);
    switch (chunk->types.items[value.type].encoding) {
    case JFR_BYTE:
        return cursor_u8(&in);
    case JFR_INT:
        return (int32_t)jfr_varint(&in);
    case JFR_LONG:
        return (int64_t)jfr_varint(&in);
    default:
        return 0;
    }
}

uint64_t jfr_get_array(struct jfr_chunk *chunk, struct jfr_value value, struct cursor *in)
{
    *in = cursor_at(chunk, value);
    return value.is_array && !value.is_reference ? jfr_varint(in) : 0;
}

/* The JVM's UTF-8 has a character past U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(struct buffer *text, size_t from)
{
    enum { PAIR = 6 };
    size_t to = from;
    while (from < text->size) {
        const uint8_t *at = text->data + from;
        if (text->size - from < PAIR || at[0] != 0xed || (at[1] & 0xf0) != 0xa0 || at[3] != 0xed ||
            (at[4] & 0xf0) != 0xb0) {
            text->data[to++] = text->data[from++];
            continue;
        }
        uint32_t high = (at[1] & 0xfu) << 6 | (at[2] & 0x3fu);
        uint32_t low = (at[4] & 0xfu) << 6 | (at[5] & 0x3fu), code = 0x10000 + (high << 10 | low);
        text->data[to++] = (uint8_t)(0xf0 | code >> 18);
        for (int shift = 12; shift >= 0; shift -= 6)
            text->data[to++] = (uint8_t)(0x80 | (code >> shift & 0x3f));
        from += PAIR;
    }
    text->size = to;
}

void jfr_read_string(struct jfr_chunk *chunk, struct cursor *in, struct buffer *out)
{
    struct cursor string = *in;
    skip_string(chunk, in);
    if (in->overrun || chunk->failed)
        return;
    uint8_t form = cursor_u8(&string);
    if (form == STRING_CONSTANT) {
        const struct jfr_constant *constant =
            chunk->string_type ? constant_with_key(chunk, chunk->string_type, jfr_varint(&string))
                               : NULL;
        if (!constant)
            return;
        string = cursor_at(chunk, constant->value);
        form = cursor_u8(&string);
    }
    uint64_t length = form >= STRING_UTF8 ? jfr_varint(&string) : 0;
    size_t start = out->size;
    if (!length || !jfr_count_steps(chunk, length))
        return;
    if (form == STRING_UTF8)
        buffer_add(out, cursor_bytes(&string, length), length);
    for (; form != STRING_UTF8 && length; length--)
        add_utf8(out, form == STRING_LATIN1 ? cursor_u8(&string) : (uint16_t)jfr_varint(&string));
    if (out->failed)
        jfr_fail_no_memory(chunk);
    else
        join_surrogates(out, start);
}

const char *jfr_get_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *text)
{
    text->size = 0;
    value = follow(chunk, value);
    const struct jfr_type *type = &chunk->types.items[value.type];
    if (type->encoding == JFR_FIELDS && type->field_count == 1) {
        struct jfr_value wrapped = chunk->fields.items[type->first_field].shape;
        wrapped.offset = value.offset;
        value = follow(chunk, wrapped);
    }
    struct cursor in = cursor_at(chunk, value);
    if (chunk->types.items[value.type].encoding == JFR_STRING)
        jfr_read_string(chunk, &in, text);
    return buffer_text(text);
}
