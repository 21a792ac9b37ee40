/* The table of wakers as JSON. */
#pragma once

#include "core/query/views/reply/paging.h"
#include "core/query/views/reply/reply.h"
#include "core/query/views/wakers/waker_table.h"

view_fn wakers_reply;

void wakers_write_members(struct json_writer *json, const struct waker_table *table,
                          struct paging paging);

enum { MAX_WAKER_FRAMES = 64 };

struct waker_frames {
    function_id functions[MAX_WAKER_FRAMES];
    size_t count;
};

/* Returns the innermost functions of a waker's stack, the leaf first. Those of the kernel are left
 * out, unless there are no others. */
struct waker_frames waker_frames_of(const struct profile *profile, stack_id stack);
