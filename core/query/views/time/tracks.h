/* The list of a timeline's tracks. Threads and processes are identified by tid and pid, as in the
 * filters, so one that is renamed or that execs keeps its track and shows its last name. */
#pragma once

#include "core/query/select/search.h"
#include "core/query/views/time/timed_rows.h"

enum track_kind { TRACK_THREAD, TRACK_PROCESS, TRACK_CPU };
enum track_order { TRACKS_BY_WEIGHT, TRACKS_BY_START };

struct track {
    enum track_kind kind;
    uint32_t id, pid;        /* the id is a tid, a pid or a CPU */
    uint32_t process;        /* of a thread: the index of its process's track */
    uint32_t threads;        /* of a process: those with samples in the window */
    thread_id latest_thread; /* the source of the name */
    struct amount amount;    /* in the window */
    int64_t first_time;
    bool listed;
};

/* Set the first five fields, and zero the rest. */
struct track_list {
    const struct timed_rows *timed;
    struct time_span window;
    enum track_kind kind;
    enum track_order order;
    struct search *search; /* or NULL */

    VEC(struct track) tracks;
    u32_vec track_of_thread;
    struct map index;
    struct amount in_window;
    /* Indexes of the tracks that have samples in the window and match the search. A process's
     * threads are adjacent. They follow the process's own track if it has several threads and is
     * not the only process. */
    u32_vec listed;
};

/* Returns false if memory runs out. Lists nothing if the event lacks the column that the kind
 * needs. */
bool track_list_build(struct track_list *list) MUST_CHECK;
void track_list_free(struct track_list *list);

/* Returns the index of the thread's or CPU's track for a selected row, or MAP_ABSENT. */
static inline uint32_t track_of_row(const struct track_list *list, size_t row)
{
    const struct samples *samples = list->timed->samples;
    if (list->kind == TRACK_CPU)
        return samples->cpu ? map_get(&list->index, spans_cpu(&list->timed->tree.spans, row))
                            : MAP_ABSENT;
    return samples->thread ? list->track_of_thread.items[samples->thread[row]] - 1 : MAP_ABSENT;
}

/* Sorts the busier track first. Waiting only breaks ties, and the idle task comes last. */
int compare_busy(const struct track_list *list, const struct track *a, const struct track *b);
/* Returns "" for a CPU. */
const char *track_name(const struct track_list *list, const struct track *track);
/* Writes the members `kind`, `id`, `name`, `weight` and `samples`, and those of the track's
 * process. */
void track_write_members(const struct track_list *list, const struct track *track,
                         struct json_writer *json);
