/* Refuses an export that would be too large before any of it is written, and names a selection that
 * fits. */
#pragma once

#include "core/query/tree/call_tree.h"

/* A browser's longest string is 512 MiB, and Perfetto has about 2 GB for what it has parsed. */
#define EXPORT_DEFAULT_MAX_BYTES (UINT64_C(500) << 20)

enum { SIZE_BINS = 10000 };

/* The bytes of an export by time, for as much of its beginning as fits. */
struct size_by_time {
    uint64_t limit, total; /* the total of the bins that fit */
    int64_t from, step;    /* the step is 0 if the samples have no times */
    size_t fitting;        /* bins */
    u64_vec bins;
};

/* Returns false if memory runs out. */
bool size_by_time_begin(struct size_by_time *size, const struct call_tree *tree,
                        const struct selection *selection, uint64_t limit) MUST_CHECK;
void size_by_time_free(struct size_by_time *size);
/* Returns false if the time is past what fits, so that later ones need not be added. */
bool size_by_time_add(struct size_by_time *size, int64_t time, uint64_t bytes);
/* What a format's shared tables take for each call node, and for each distinct frame and function
 * of the nodes. A function's name and file are added to that. */
struct table_bytes {
    uint64_t node, frame, function;
};

/* Adds each at the time of the first sample that needs it. Returns false if memory runs out. */
bool size_by_time_add_tables(struct size_by_time *size, const struct call_tree *tree,
                             struct table_bytes bytes) MUST_CHECK;
/* Fails with EINVAL unless everything fits. `viewer` is the program that opens the format. */
bool size_by_time_check(const struct size_by_time *size, const char *viewer, struct error *err)
    MUST_CHECK;

/* A format that spells out each stack grows with the square of a recursion's depth. Only the frames
 * below this depth count towards its limit. */
enum { USUAL_STACK_DEPTH = 1024 };

/* Fails with EINVAL if the bytes of those frames are past the limit. */
bool check_deep_frames(uint64_t bytes, uint64_t limit, struct error *err) MUST_CHECK;
/* Sets the number of locations in each stack. Returns false if memory runs out. */
bool stack_depths(const struct profile *profile, u32_vec *depths) MUST_CHECK;

/* Returns the length of a name as a JSON string, or more. */
uint64_t json_size_bound(const char *text);
/* Returns the length of a whole number with a comma after it. */
uint64_t json_number_size(double value);
