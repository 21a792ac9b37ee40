/* Where each thread's stack ends. The kernel copies on past the outermost frame, through the
 * environment or a neighbour's stack, and that is most of a usual copy. The thread that unwinds
 * notes the ends that it reaches, and the one that drains leaves out what lies beyond. */
#pragma once

#include "collector/records/record.h"

#include <stdatomic.h>

enum { STACK_ROOT_BUCKETS = 1024 };

/* An entry counts only for a copy that has this very return address just below `end`. So one from
 * another thread, from before an exec, or half written, does no harm. */
struct stack_root {
    _Atomic uint64_t end, return_address;
};

/* Zero-initialised but for the index. */
struct stack_roots {
    unsigned sp_index; /* the stack pointer's number in perf's samples */
    struct stack_root by_tid[STACK_ROOT_BUCKETS];
};

/* `end` is the stack pointer of the outermost frame, which `return_address` leads back to. */
void stack_roots_note(struct stack_roots *roots, uint32_t tid, uint64_t end,
                      uint64_t return_address);
/* For good, once a trimmed copy has proved too short: a coroutine's stack may lie inside a frame.
 */
void stack_roots_distrust(struct stack_roots *roots, uint32_t tid);
/* Ends the copy at the thread's root if it reaches that, and then sets `stack_trimmed`. */
void stack_roots_trim(const struct stack_roots *roots, uint32_t tid, struct sample_record *sample);
