/* Tracks the target's processes through their task records, to report those that the recording did
 * not cover: those that the kernel hid at an exec, and those that outlived the recording. */
#pragma once

#include "collector/records/record.h"
#include "core/base/map.h"
#include "core/profile/copy.h"

/* Start with a zeroed struct and set `builder`, which is marked as failed if memory runs out. */
struct unrecorded {
    struct builder *builder;
    struct map state_by_pid;
    struct map name_by_pid;    /* for processes between an exec and its first mapping */
    struct map threads_by_pid; /* the number of threads besides the main one, if any */
    u32_vec hidden_names;      /* string ids, without repeats */
    bool has_denied;
};

void unrecorded_free(struct unrecorded *unrecorded);

/* Reports the processes that were running before the recording: those that were attached to, and
 * those that the kernel denied, for which it adds a notice. */
void unrecorded_begin(struct unrecorded *unrecorded, const u32_vec *attached,
                      const u32_vec *denied);
/* Call it with each record, in time order. Returns false for a sample of a hidden process. Per-CPU
 * events still deliver those, but they cannot be symbolized. */
bool unrecorded_take(struct unrecorded *unrecorded, const struct record *record);
/* Keeps its strings when the profile's are emptied. */
void unrecorded_carry_over(struct unrecorded *unrecorded, struct copier *copier);

/* Returns true if the target's counters missed any of its processes. */
static inline bool unrecorded_has_any(const struct unrecorded *unrecorded)
{
    return unrecorded->has_denied || unrecorded->hidden_names.count > 0;
}

/* Each adds a notice if there are such processes. The second also lists them in `pids`. */
void unrecorded_notice_hidden(const struct unrecorded *unrecorded);
void unrecorded_notice_survivors(const struct unrecorded *unrecorded, u32_vec *pids);

/* Adds the notice for allocations that failed without ending the recording. */
void notice_out_of_memory(struct builder *builder);
