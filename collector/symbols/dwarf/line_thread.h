/* Resolves line batches on a thread of its own, so that nothing waits for DWARF to load. Only the
 * thread that owns the builder may call these functions. */
#pragma once

#include "collector/symbols/dwarf/debug_info.h"

struct line_thread;

/* Once *cancelled is set, lookups are skipped. Returns NULL on failure. */
struct line_thread *line_thread_start(const atomic_bool *cancelled, struct error *err);
/* Waits for the current job, and drops all results. Accepts NULL. */
void line_thread_stop(struct line_thread *thread);

/* Moves the batch to the thread, which from now on is the only user of `info`. With `last`, the
 * thread frees `info` afterwards. Returns false if memory runs out. */
bool line_thread_send(struct line_thread *thread, struct debug_info *info, struct line_batch *batch,
                      bool last) MUST_CHECK;
/* Applies the results that are ready, after waiting up to `wait_ms` for the rest. Returns true if
 * no work is left. */
bool line_thread_collect(struct line_thread *thread, struct builder *builder, int wait_ms);
