/* One lane and one interval of it in full: exact times, the stack and who ended the wait. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/stack_tree.h"
#include "core/query/timechart/mix.h"

/* Zero-initialise it. */
struct pick {
    bool asked, is_cpu, timed;
    uint32_t id;
    int64_t moment, reach;

    const struct lane *lane;      /* NULL if there is no such lane */
    struct thread_state interval; /* without duration if there is none; of kind 0 between runs */
    const struct wakeup *wakeup;  /* or NULL */
    int64_t near_ns[STATE_KINDS], near_count; /* within reach */
    struct stack_tree stack;
    uint32_t leaf;
};

/* Takes lane, moment and reach. */
bool pick_parse(struct pick *pick, struct params *params, struct error *err) MUST_CHECK;
bool pick_find(struct pick *pick, const struct lanes *lanes, const transform_list *transforms,
               struct error *err) MUST_CHECK;
void pick_free(struct pick *pick);

/* Members of an object: `interval` and `near`, each if there is one. */
void pick_write_members(const struct pick *pick, const struct lanes *lanes,
                        struct json_writer *json);

/* A name from a profile, cut to about `most` bytes that JSON at worst doubles. */
void write_short_name(struct json_writer *json, const char *key, const char *name, size_t most);
enum { LONGEST_TASK_NAME = 32 };
