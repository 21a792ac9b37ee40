/* Lines up two versions of a function's source, as diff(1) does. */
#pragma once

#include "core/base/vec.h"
#include "core/query/views/diff/side_index.h"

#define NO_LINE UINT32_MAX

/* Equal lines have equal hashes, and similar ones share most of their features. */
struct line_key {
    uint64_t hash, features;
};

typedef VEC(struct line_key) line_keys;

struct line_key line_key_of_text(const char *text, size_t length);

struct line_pair {
    uint32_t index[SIDES]; /* or NO_LINE */
};

typedef VEC(struct line_pair) line_pairs;

/* Appends pairs that hold every line once, in order. Equal and similar lines are paired first, and
 * then those between them one by one. Returns false if memory runs out. */
bool align_lines(line_pairs *pairs, const line_keys keys[SIDES]) MUST_CHECK;
