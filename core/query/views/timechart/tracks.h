/* The tracks of a timechart, from top to bottom: the CPUs, and then the threads by process. The API
 * calls them lanes. */
#pragma once

#include "core/query/select/search.h"
#include "core/query/select/selection.h"
#include "core/query/states/intervals.h"
#include "core/query/views/time/timed_rows.h"

#define NOT_LISTED UINT32_MAX

/* The extra state of a CPU that runs a thread outside the selection. */
enum { CPU_OTHER = THREAD_UNKNOWN + 1, STATE_KINDS };

enum sched_track_kind {
    SCHED_TRACK_ALL_CPUS,
    SCHED_TRACK_CPU,
    SCHED_TRACK_PROCESS,
    SCHED_TRACK_THREAD
};
enum thread_order { ORDER_RUNNING, ORDER_RUNNABLE, ORDER_IO, ORDER_START };
enum cpu_tracks { CPUS_AUTO, CPUS_OPEN, CPUS_CLOSED, CPUS_NONE };

struct sched_track {
    enum sched_track_kind kind;
    uint32_t id;            /* a CPU's number, a pid or a tid */
    thread_id thread;       /* under its last name */
    process_id process;     /* its last process */
    uint32_t index_in_list; /* in `listed`, or NOT_LISTED */
    uint32_t members;       /* of a heading: the number of tracks that it sums */
    uint32_t first_member;  /* an index of `order` */
    bool selected, nested;  /* the filters allow the thread; it is under a heading */
    bool reused;            /* another track has the same tid */
    struct time_span lifetime;
    int64_t ns[STATE_KINDS];  /* of a thread, in the window */
    int64_t rank, group_rank; /* the highest comes first */
    u32_vec rows;             /* the thread_states that overlap the window */
};

/* Zero-initialise it. */
struct track_request {
    struct selection selection;
    struct time_span window; /* empty for all that is selected */
    struct search *search;
    unsigned order, cpus;   /* enum thread_order, enum cpu_tracks */
    bool active;            /* only threads that did more than sleep in the window */
    uint32_t max_cpus_open; /* for CPUS_AUTO */
    uint32_t max_threads;   /* keeps the first this many by `order`; 0 keeps all */
};

/* Parses the selection, `window`, `search`, `regex`, `order`, `cpus` and `active`. */
bool track_request_parse(struct track_request *request, struct params *params, struct error *err)
    MUST_CHECK;
void track_request_free(struct track_request *request);

/* Zero-initialise it. */
struct sched_tracks {
    const struct profile *profile;
    struct time_span whole, window;
    VEC(struct sched_track) all;
    u32_vec order;           /* of `all`: the CPUs, then the threads, without headings */
    u32_vec listed;          /* of `all` */
    u32_vec track_of_thread; /* by thread id */
    u32_vec track_of_cpu;
    uint32_t threads, matching_threads, listed_threads;
    bool cpus_open;
    const struct sched_track *highlighted; /* unless NULL, every other thread is CPU_OTHER */
};

/* Fails with EINVAL if the profile has no thread states. */
bool sched_tracks_build(struct sched_tracks *tracks, const struct profile *profile,
                        const struct track_request *request, struct error *err) MUST_CHECK;
void sched_tracks_free(struct sched_tracks *tracks);

/* These return NULL if there is no such track. If the tid was reused, this finds the last thread
 * that started by `time`, or else the first. */
const struct sched_track *sched_tracks_find_tid(const struct sched_tracks *tracks, uint32_t tid,
                                                int64_t time);
const struct sched_track *sched_tracks_find_cpu(const struct sched_tracks *tracks, uint32_t cpu);
const struct sched_track *sched_tracks_of_thread(const struct sched_tracks *tracks,
                                                 thread_id thread);

static inline const struct sched_track *sched_tracks_at(const struct sched_tracks *tracks,
                                                        size_t index_in_list)
{
    return &tracks->all.items[tracks->listed.items[index_in_list]];
}

static inline bool sched_track_is_heading(const struct sched_track *track)
{
    return track->kind == SCHED_TRACK_ALL_CPUS || track->kind == SCHED_TRACK_PROCESS;
}

/* Returns the name of a thread or a process, or "" for other tracks. */
const char *sched_track_name(const struct sched_tracks *tracks, const struct sched_track *track);

/* Adds the track's rows from the whole recording. Returns false if memory runs out. */
bool sched_track_all_rows(const struct sched_tracks *tracks, const struct sched_track *track,
                          u32_vec *rows) MUST_CHECK;

static inline int64_t time_within(struct time_span span, int64_t from, int64_t to)
{
    return MAX(MIN(to, span.to) - MAX(from, span.from), 0);
}
