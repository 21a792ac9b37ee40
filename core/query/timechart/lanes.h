/* The lanes of a timechart from top to bottom: the CPUs, and then the threads by process. */
#pragma once

#include "core/query/intervals.h"
#include "core/query/search.h"
#include "core/query/selection.h"
#include "core/query/time/timed_rows.h"

#define NO_LANE UINT32_MAX

/* A CPU is running a thread of the selection, running another, or in a gap. */
enum { CPU_OTHER = THREAD_UNKNOWN + 1, STATE_KINDS };

enum lane_kind { LANE_ALL_CPUS, LANE_CPU, LANE_PROCESS, LANE_THREAD };
enum lane_order { ORDER_RUNNING, ORDER_RUNNABLE, ORDER_IO, ORDER_START };
enum cpu_lanes { CPUS_AUTO, CPUS_OPEN, CPUS_CLOSED, CPUS_NONE };

struct lane {
    enum lane_kind kind;
    uint32_t id;           /* a CPU's number, a pid or a tid */
    thread_id thread;      /* under its last name */
    process_id process;    /* the last too */
    uint32_t place;        /* among the listed lanes, or NO_LANE */
    uint32_t members;      /* of a heading: the lanes that it sums, which follow it in `order` */
    uint32_t first_member; /* an index of `order` */
    bool selected, nested; /* the filters allow the thread; it is under a heading */
    bool reused;           /* another lane has the same tid */
    struct time_span life;
    int64_t ns[STATE_KINDS];  /* of a thread, in the window */
    int64_t rank, group_rank; /* the highest comes first */
    u32_vec rows;             /* of thread_states, that reach into the window */
};

/* Zero-initialise it. */
struct lane_request {
    struct selection selection;
    struct time_span window; /* empty for all that is selected */
    struct search *search;
    unsigned order, cpus;    /* enum lane_order, enum cpu_lanes */
    bool active;             /* only threads that did more than sleep in the window */
    uint32_t most_cpus_open; /* by CPUS_AUTO */
    uint32_t most_threads;   /* unless 0, only this many of those that come first by `order` */
};

/* Takes the selection, window, search, regex, order, cpus and active. */
bool lane_request_parse(struct lane_request *request, struct params *params, struct error *err)
    MUST_CHECK;
void lane_request_free(struct lane_request *request);

/* Zero-initialise it. */
struct lanes {
    const struct profile *profile;
    struct time_span whole, window;
    VEC(struct lane) all;
    u32_vec order;          /* of `all`: the CPUs, then the threads, without headings */
    u32_vec listed;         /* of `all` */
    u32_vec lane_of_thread; /* by thread id */
    u32_vec lane_of_cpu;
    uint32_t threads, matching_threads, listed_threads;
    bool cpus_open;
    const struct lane *spotlit; /* unless NULL, every other thread is CPU_OTHER */
};

/* Fails with EINVAL if the profile has no thread states. */
bool lanes_build(struct lanes *lanes, const struct profile *profile,
                 const struct lane_request *request, struct error *err) MUST_CHECK;
void lanes_free(struct lanes *lanes);

/* These give NULL if there is none. Of threads that had one tid in turn, it is the last to begin
 * by `time`, or else the first. */
const struct lane *lanes_find_tid(const struct lanes *lanes, uint32_t tid, int64_t time);
const struct lane *lanes_find_cpu(const struct lanes *lanes, uint32_t cpu);
const struct lane *lanes_of_thread(const struct lanes *lanes, thread_id thread);

static inline const struct lane *lanes_at(const struct lanes *lanes, size_t place)
{
    return &lanes->all.items[lanes->listed.items[place]];
}

static inline bool lane_is_heading(const struct lane *lane)
{
    return lane->kind == LANE_ALL_CPUS || lane->kind == LANE_PROCESS;
}

/* Of a thread or a process; "" for the others. */
const char *lane_name(const struct lanes *lanes, const struct lane *lane);

/* Adds the lane's rows from the whole recording. False when memory runs out. */
bool lane_all_rows(const struct lanes *lanes, const struct lane *lane, u32_vec *rows) MUST_CHECK;

static inline int64_t time_within(struct time_span span, int64_t from, int64_t to)
{
    return MAX(MIN(to, span.to) - MAX(from, span.from), 0);
}
