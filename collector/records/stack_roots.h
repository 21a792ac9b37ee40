/* Where each thread's stack ends. The kernel's copy continues past the outermost frame, through the
 * environment or a neighbouring stack, and that is most of a typical copy. The unwinding thread
 * stores the ends that it reaches, and the draining thread leaves out what is beyond them. */
#pragma once

#include "collector/records/record.h"

#include <stdatomic.h>

enum { STACK_ROOT_BUCKETS = 1024 };

/* An entry applies only to a copy that has exactly this return address just below `end`. So an
 * entry from another thread, from before an exec, or only half written is harmless. */
struct stack_root {
    _Atomic uint64_t end, return_address;
};

/* Initialise it to zero, except for the index. */
struct stack_roots {
    unsigned sp_index; /* the stack pointer's number in perf's samples */
    struct stack_root by_tid[STACK_ROOT_BUCKETS];
};

/* `end` is the stack pointer of the outermost frame, which `return_address` leads back to. */
void stack_roots_set(struct stack_roots *roots, uint32_t tid, uint64_t end,
                     uint64_t return_address);
/* Stops trimming permanently, once a trimmed copy has proved too short. That happens when a
 * coroutine's stack is inside a frame. */
void stack_roots_disable(struct stack_roots *roots, uint32_t tid);
/* Ends the copy at the thread's root if it reaches that, and then sets `stack_trimmed`. */
void stack_roots_trim(const struct stack_roots *roots, uint32_t tid, struct sample_record *sample);
