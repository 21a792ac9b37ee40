/* The table of latencies as JSON, for the `sched` route and for the commands' --json. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/views/reply/reply.h"
#include "core/query/views/sched/latency.h"

/* Adds members to an open object: what was measured, the total, and a page of rows. */
void latency_write_members(struct json_writer *json, const struct latency_table *table,
                           struct paging paging);
void task_write_identity(struct json_writer *json, const struct profile *profile, thread_id id);
/* Writes null for NOT_MEASURED. */
void write_measured(struct json_writer *json, const char *key, int64_t ns);

view_fn latency_reply;
