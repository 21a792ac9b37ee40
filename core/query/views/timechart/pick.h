/* The details of the track and interval that the user picked: exact times, the stack and the
 * waker. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/tree/stack_tree.h"
#include "core/query/views/timechart/mix.h"

/* Zero-initialise it. */
struct pick {
    bool requested, is_cpu, timed;
    uint32_t id;
    int64_t moment, reach;

    const struct sched_track *track;          /* NULL if there is no such track */
    struct thread_state interval;             /* duration 0 if there is none; kind 0 between runs */
    const struct wakeup *wakeup;              /* or NULL */
    int64_t near_ns[STATE_KINDS], near_count; /* within reach */
    struct stack_tree stack;
    uint32_t leaf;
};

/* Parses `lane`, `moment` and `reach`. */
bool pick_parse(struct pick *pick, struct params *params, struct error *err) MUST_CHECK;
bool pick_find(struct pick *pick, const struct sched_tracks *tracks,
               const transform_list *transforms, struct error *err) MUST_CHECK;
void pick_free(struct pick *pick);

/* Writes the members `interval` and `near`, if they exist. */
void pick_write_members(const struct pick *pick, const struct sched_tracks *tracks,
                        struct json_writer *json);

/* Writes a name, truncated to about `max_bytes`. JSON escaping at most doubles that. */
void write_short_name(struct json_writer *json, const char *key, const char *name,
                      size_t max_bytes);
enum { MAX_TASK_NAME = 32 };
