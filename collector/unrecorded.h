/* Follows the target's processes through their task records, to say which of them a recording did
 * not cover: those that the kernel hid at an exec, and those that ran on past its end. */
#pragma once

#include "collector/records/record.h"
#include "core/base/map.h"
#include "core/profile/builder.h"

/* Set the first in a zeroed one; running out of memory is noted there. */
struct unrecorded {
    struct builder *builder;
    struct map state_by_pid;
    struct map name_by_pid;    /* of those between an exec and its first mapping */
    struct map threads_by_pid; /* how many run besides the main one, where there are any */
    u32_vec hidden_names;      /* string ids, without repeats */
    bool has_refused;
};

void unrecorded_free(struct unrecorded *unrecorded);

/* For the processes that were running before the recording: those that were attached to, and those
 * that the kernel refused, for which it adds a notice. */
void unrecorded_begin(struct unrecorded *unrecorded, const u32_vec *attached,
                      const u32_vec *refused);
/* Takes each record in time order. False for a sample of a hidden process, which whole CPUs still
 * deliver but nothing can name. */
bool unrecorded_take(struct unrecorded *unrecorded, const struct record *record);

/* Whether the target's counters missed any of its processes. */
static inline bool unrecorded_has_any(const struct unrecorded *unrecorded)
{
    return unrecorded->has_refused || unrecorded->hidden_names.count > 0;
}

/* Each adds a notice if there are such processes. The second also lists them in `pids`. */
void unrecorded_notice_hidden(const struct unrecorded *unrecorded);
void unrecorded_notice_survivors(const struct unrecorded *unrecorded, u32_vec *pids);
