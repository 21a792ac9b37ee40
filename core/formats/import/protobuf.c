#include "core/formats/import/protobuf.h"

enum { MAX_VARINT = 10 };

static uint64_t read_varint(struct cursor *message, struct field *field)
{
    size_t left = cursor_left(message);
    uint64_t value = left ? cursor_varint(message) : 0;
    message->overrun |= !left;
    field->malformed |= message->overrun && left >= MAX_VARINT;
    return value;
}

bool protobuf_next(struct cursor *message, struct field *field)
{
    *field = (struct field){ 0 };
    if (!cursor_left(message))
        return false;
    uint64_t tag = read_varint(message, field);
    if (message->overrun)
        return false;
    field->number = tag >> 3;
    field->wire = tag & 7;
    if (field->wire == WIRE_VARINT || field->wire == WIRE_BYTES)
        field->value = read_varint(message, field);
    else if (field->wire == WIRE_64_BITS || field->wire == WIRE_32_BITS)
        field->value = cursor_uint(message, field->wire == WIRE_64_BITS ? 8 : 4);
    else
        field->malformed = true;
    if (field->wire == WIRE_BYTES)
        field->bytes = cursor_slice(message, field->value);
    field->malformed |= field->number == 0;
    message->overrun |= field->malformed;
    return !message->overrun;
}

bool protobuf_numbers(struct cursor message, uint64_t *numbers, size_t count)
{
    for (struct field field; protobuf_next(&message, &field);)
        if (field.number < count && field.wire == WIRE_VARINT)
            numbers[field.number] = field.value;
    return !message.overrun;
}

bool protobuf_repeated(struct field *field, u64_vec *numbers)
{
    if (field->wire != WIRE_BYTES)
        return field->wire == WIRE_VARINT && vec_push(numbers, field->value);
    while (cursor_left(&field->bytes))
        if (!vec_push(numbers, cursor_varint(&field->bytes)))
            return false;
    return !field->bytes.overrun;
}
