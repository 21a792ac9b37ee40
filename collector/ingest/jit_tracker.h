/* Follows the processes that have a runtime or JIT code through forks, execs and exits, and keeps
 * their names read up to the current record. Running out of memory is noted in the builder. */
#pragma once

#include "collector/modules/binary.h"
#include "collector/runtimes/jit/code.h"
#include "collector/tasks/tasks.h"

struct jit_tracker {
    struct tasks *tasks;
    struct jit_context context;
    VEC(struct jit_code *) all; /* parents before their children */
    struct map index_by_pid;    /* of those that have not ended */
    struct map birth_by_pid;    /* of each live process that began during the recording, in ms */
};

/* Call this on a zeroed tracker, before any launched command runs. */
void jit_tracker_init(struct jit_tracker *tracker, struct tasks *tasks, struct code_context *code,
                      const struct arch *arch, struct chain_sink chains);
void jit_tracker_free(struct jit_tracker *tracker);

bool jit_tracker_follows(const struct jit_tracker *tracker, uint32_t pid);

/* Each is called with the current record. */
void jit_tracker_note_mapping(struct jit_tracker *tracker, const struct tracked_thread *thread,
                              const struct record *record, bool is_jit_code);
void jit_tracker_note_task(struct jit_tracker *tracker, const struct record *record);
/* Returns the JIT code of the sample's process, or NULL if it is not known to have any. */
struct jit_code *jit_tracker_note_sample(struct jit_tracker *tracker, const struct record *record);

/* Names what can be named so far, and releases the processes that have exited. */
void jit_tracker_poll(struct jit_tracker *tracker);
/* Whether a runtime that was asked to write its names at exit is still running. */
bool jit_tracker_awaits_exit(const struct jit_tracker *tracker);
/* Adds the facts and notices of the running processes that were sampled after the time. */
void jit_tracker_report(struct jit_tracker *tracker, uint64_t since);
/* Drops all ids of the profile's rows, and attaches the readers again. */
void jit_tracker_forget_names(struct jit_tracker *tracker, uint64_t now);
/* Reads every file for the last time, and adds the notices. */
void jit_tracker_finish(struct jit_tracker *tracker);
