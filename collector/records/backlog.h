/* A queue from the thread that drains the rings to the one that unwinds, which delivers records in
 * time order and uses bounded memory. As it fills, it first keeps less of each stack, and then
 * drops records and passes on a count of them instead. */
#pragma once

#include "collector/records/stack_roots.h"

struct backlog;

/* Stacks are trimmed at `roots`, which must outlive the backlog. Returns NULL if memory runs
 * out. */
struct backlog *backlog_new(size_t limit_bytes, const struct stack_roots *roots);
void backlog_free(struct backlog *backlog); /* accepts NULL */

/* The draining thread calls these. backlog_add copies the record. backlog_release passes on the
 * records older than `time`, which must be when the last pass over all rings began. A record's
 * causes (a mapping, a fork) are in their rings before its time, so none of them can still be
 * unread. */
void backlog_add(struct backlog *backlog, const struct record *record);
void backlog_release(struct backlog *backlog, uint64_t time);
/* The stacks of waits are dropped first, and this count is the only report of them. */
uint64_t backlog_dropped_wait_stacks(const struct backlog *backlog);
/* Releases all records. No more may be added. */
void backlog_close(struct backlog *backlog);

/* The consumer calls this. It frees the records of the last call, and then waits for more, at most
 * until the deadline (monotonic_ns). A few trimmed samples do not end the wait: they need nothing
 * more from their process, and waking costs more than unwinding them. Returns false once the
 * backlog is closed and empty. */
bool backlog_take(struct backlog *backlog, record_vec *records, int64_t deadline);
/* Whether the consumer is so far behind that stacks may soon be shortened. */
bool backlog_is_filling(const struct backlog *backlog);
/* Returns the time before which every record has been taken. */
uint64_t backlog_taken_until(const struct backlog *backlog);
