/* Lines up two versions of a function's source, as diff(1) does. */
#pragma once

#include "core/base/vec.h"
#include "core/query/views/diff/side_index.h"

#define NO_LINE UINT32_MAX

struct line_pair {
    uint32_t index[SIDES]; /* or NO_LINE */
};

typedef VEC(struct line_pair) line_pairs;

/* Takes a hash of each line, and appends pairs that hold every line once, in order. Equal lines are
 * paired first, and then those between them one by one, as edits. Returns false if memory runs out.
 */
bool align_lines(line_pairs *pairs, const u64_vec hashes[SIDES]) MUST_CHECK;
