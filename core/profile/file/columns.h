/* Turns a block of rows into columns of varints, and back. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/cursor.h"
#include "core/profile/file/format.h"

/* Called with each finished column, so that it can be compressed by its own statistics. */
typedef void column_sink(void *context, const struct buffer *bytes);

/* Writes every column that is present and not all zero. `scratch` is reused between calls.
 * `stack_base` is added to each id of a stack other than 0. */
void columns_encode(const struct cell_block *block, uint64_t stack_base, struct buffer *scratch,
                    column_sink *sink, void *context);

/* Fills the block from the rest of the input; columns that the input lacks become zero. False if
 * the input is malformed or names a row that the profile does not have. */
bool columns_decode(const struct cell_block *block, struct cursor *in,
                    const struct profile *profile) MUST_CHECK;
