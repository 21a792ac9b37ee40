/* Carries records from the thread that drains the rings to the one that unwinds them, in time
 * order and in bounded memory. As it fills it first keeps less of each stack, and then drops
 * records and passes on a count of them instead. */
#pragma once

#include "collector/records/record.h"

struct backlog;

/* NULL when memory runs out. */
struct backlog *backlog_new(size_t limit_bytes);
void backlog_free(struct backlog *backlog); /* accepts NULL */

/* For the draining thread. Adding copies the record. Releasing passes on those older than `time`,
 * which must be when the last pass over all rings began: a record's causes (a mapping, a fork) are
 * in their rings before its time, so none of them can still be unread. */
void backlog_add(struct backlog *backlog, const struct record *record);
void backlog_release(struct backlog *backlog, uint64_t time);
/* Releases everything, for good. */
void backlog_close(struct backlog *backlog);

/* For the other thread. Frees the records of the last call, then waits for more, at most until
 * the deadline (monotonic_ns). False once the backlog is closed and empty. */
bool backlog_take(struct backlog *backlog, record_vec *records, int64_t deadline);
