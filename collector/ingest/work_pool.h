/* Threads that share the items of a loop with its caller. */
#pragma once

#include "core/base/macros.h"

struct work_pool;

/* `thread` is 0 for the caller, and counts from 1 for the others. */
typedef void work_fn(void *context, size_t thread, size_t first, size_t end);

/* Starts as many of the helpers as the system allows. Returns NULL if memory runs out. */
struct work_pool *work_pool_new(size_t helpers, work_fn *work, void *context);
/* Calls `work` for ranges that cover `count` items, and returns once all those calls have. */
void work_pool_run(struct work_pool *pool, size_t count);
void work_pool_free(struct work_pool *pool); /* accepts NULL */
