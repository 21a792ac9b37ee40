/* The fields of a protocol buffer, read through a cursor. */
#pragma once

#include "core/base/cursor.h"
#include "core/base/vec.h"

enum wire_type { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

struct field {
    uint64_t number, value; /* for WIRE_BYTES, the value is their count */
    unsigned wire;
    struct cursor bytes;
    bool malformed; /* whatever may follow */
};

/* Returns false at the end. It also returns false, and sets the cursor's `overrun`, if the field is
 * truncated or malformed. */
bool protobuf_next(struct cursor *message, struct field *field) MUST_CHECK;
/* Sets numbers[n] to the varint field n, for each n below `count`. Returns false if the message is
 * bad. */
bool protobuf_numbers(struct cursor message, uint64_t *numbers, size_t count) MUST_CHECK;
/* Appends a repeated varint field, packed or not. Returns false if it is bad or memory runs out. */
bool protobuf_repeated(struct field *field, u64_vec *numbers) MUST_CHECK;
