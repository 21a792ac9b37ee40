/* Reads a running target's memory, without stopping it. A sample is some milliseconds old by then,
 * so nothing read here is ever taken for that sample's stack. Where the read is not allowed, or the
 * thread has gone, each function simply does nothing. */
#pragma once

#include "collector/unwind/rule.h"

/* Gives how many bytes there were. */
size_t live_read(uint32_t tid, uint64_t address, void *bytes, size_t size);

/* JIT code keeps a frame pointer except while it enters or leaves a function, where following it
 * would skip the caller. Gives the rule for such a place, or NULL. */
const struct rule *live_generated_rule(uint32_t tid, const struct arch *arch, uint64_t pc,
                                       struct interner *pool);

/* The kernel's copy of a stack ends at the first page that is not in memory, as in a large buffer
 * that was never written. Reading such pages maps them to the shared zero page, which costs the
 * target no memory and lets the copies of later samples go on. */
void live_touch_pages(uint32_t tid, uint64_t start, uint64_t size);
