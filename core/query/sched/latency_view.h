/* The table of latencies as JSON, for the `sched` route and for the commands' --json. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/answer.h"
#include "core/query/sched/latency.h"

/* Adds members to an open object: what is known, the total, and `limit` rows from `offset`. */
void latency_write_members(struct json_writer *json, const struct latency_table *table,
                           size_t offset, size_t limit);
void task_write_identity(struct json_writer *json, const struct profile *profile, thread_id id);
/* null for NOT_MEASURED. */
void write_measured(struct json_writer *json, const char *key, int64_t ns);

view_answer latency_answer;
