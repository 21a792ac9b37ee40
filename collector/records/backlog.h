/* Carries records from the thread that drains the rings to the one that unwinds them, in time
 * order and in bounded memory. As it fills it first keeps less of each stack, and then drops
 * records and passes on a count of them instead. */
#pragma once

#include "collector/records/stack_roots.h"

struct backlog;

/* Stacks are trimmed at the roots, which must outlive it. NULL when memory runs out. */
struct backlog *backlog_new(size_t limit_bytes, const struct stack_roots *roots);
void backlog_free(struct backlog *backlog); /* accepts NULL */

/* For the draining thread. Adding copies the record. Releasing passes on those older than `time`,
 * which must be when the last pass over all rings began: a record's causes (a mapping, a fork) are
 * in their rings before its time, so none of them can still be unread. */
void backlog_add(struct backlog *backlog, const struct record *record);
void backlog_release(struct backlog *backlog, uint64_t time);
/* The stacks of waits are dropped first, and only counted here. */
uint64_t backlog_dropped_wait_stacks(const struct backlog *backlog);
/* Releases everything, for good. */
void backlog_close(struct backlog *backlog);

/* For the other thread. Frees the records of the last call, then waits for more, at most until
 * the deadline (monotonic_ns). A few trimmed samples do not end the wait: they need nothing more of
 * their process, and waking costs more than unwinding them. False once the backlog is closed and
 * empty. */
bool backlog_take(struct backlog *backlog, record_vec *records, int64_t deadline);
/* Every record before this time has been taken. */
uint64_t backlog_taken_until(const struct backlog *backlog);
