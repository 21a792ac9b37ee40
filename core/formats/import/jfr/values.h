/* Decodes the values of a chunk, as its metadata describes them. */
#pragma once

#include "core/formats/import/jfr/chunk.h"

/* These keep the chunk's first failure, and return false. `what` is a clause. */
bool jfr_fail(struct jfr_chunk *chunk, size_t offset, const char *what);
bool jfr_fail_no_memory(struct jfr_chunk *chunk);

/* Unlike LEB128, its ninth byte has eight bits. */
uint64_t jfr_varint(struct cursor *in);
/* Steps past a value of this shape. Returns false on a failure. */
bool jfr_skip(struct jfr_chunk *chunk, struct cursor *in, struct jfr_value shape);
/* Steps past a string, and appends it in UTF-8. */
void jfr_read_string(struct jfr_chunk *chunk, struct cursor *in, struct buffer *out);

struct jfr_object {
    struct jfr_value fields[JFR_OTHER_KEY + 1];
};

/* Steps past an object of this type, and notes where its fields are. */
bool jfr_read_object(struct jfr_chunk *chunk, struct cursor *in, uint32_t type,
                     struct jfr_object *object);

/* Returns the constant that a reference names, or NULL. */
struct jfr_constant *jfr_constant(struct jfr_chunk *chunk, struct jfr_value reference);

/* These follow a reference. An absent value, or one of another type, is empty or 0. */
void jfr_get_object(struct jfr_chunk *chunk, struct jfr_value value, struct jfr_object *object);
int64_t jfr_get_number(struct jfr_chunk *chunk, struct jfr_value value);
/* Replaces the buffer's contents, and returns them. It also takes a type that wraps one string. */
const char *jfr_get_text(struct jfr_chunk *chunk, struct jfr_value value, struct buffer *text);
/* Returns the length, and sets `in` to the first item. */
uint64_t jfr_get_array(struct jfr_chunk *chunk, struct jfr_value value, struct cursor *in);

/* Counts work that a few bytes can ask for. Fails once it is out of proportion to the chunk. */
bool jfr_count_steps(struct jfr_chunk *chunk, uint64_t steps);
