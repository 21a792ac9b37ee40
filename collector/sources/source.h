/* A source is one way to get records out of a running program. The recorder drives all sources
 * through the functions below, in the order of `source_types`, and knows nothing else about them.
 * To add one, give it a folder here and a row in source.c.
 *
 * A source adds its records to the backlog, which sorts them by time with those of the other
 * sources and hands them to the ingest. */
#pragma once

#include "collector/events/sampling_plan.h"
#include "collector/events/target.h"
#include "collector/ingest/ingest.h"
#include "collector/records/backlog.h"

#include <poll.h>

struct sampler;

/* What the recorder and its sources share. It outlives them all. */
struct recording {
    const struct sampling_request *request;
    struct target target; /* a source adds the ids of the descendants that it attaches to */
    struct backlog *backlog;
    struct builder *builder; /* only for `describe`, `after_batch` and `add_facts` */
    struct ingest *ingest;   /* the same; NULL during `open` */

    /* Sources set these during `open`. */
    const struct sampling_plan *plan;
    const struct sampler *sampler; /* for sources that build on the perf rings */
    u32_vec denied_pids;           /* descendants that this user may not record */
    VEC(struct pollfd) wake_fds;   /* the drain thread wakes when one of them is readable */
    bool drop_foreign_tasks, drop_second_samples; /* see struct ingest_options */
    struct stack_hints *hints;                    /* the same */
    bool copies_chains; /* the samples of every event come with the interpreter's chain */
};

/* One pass of the drain thread over all sources. */
struct drain_pass {
    /* When the pass began. Each source must add all of its records that are older than this. */
    int64_t time;
    /* A source may set these. */
    bool saw_task_changes; /* tasks or mappings came or went, so the next passes come sooner */
    bool is_crowded;       /* the target has so many threads that the drain thread may starve */
};

/* `source` is what `open` stored. Those marked optional may be NULL. */
struct source_type {
    /* Acquires what the source needs, while the process still has one thread. Leaves `*source` NULL
     * if the recording does not use this source. Otherwise `close` is called, even on failure. */
    bool (*open)(void **source, struct recording *recording, struct error *err);
    /* Optional. Adds the source's events and first facts to the profile, before it is written. */
    void (*describe)(void *source);
    /* Starts producing records, or waits for a resume if the request starts paused. */
    bool (*start)(void *source, struct error *err);
    /* Optional. Moves records to the backlog. It runs on the drain thread, from just before `start`
     * until just before `stop`, and must never wait for a file, the target or a slow thread. */
    void (*drain)(void *source, struct drain_pass *pass);
    /* Optional. Pauses or resumes. */
    void (*set_paused)(void *source, bool paused);
    /* Optional. From now on, the source should copy this process's chains of interpreter frames, or
     * stop if the layout is NULL. It runs on the ingest thread, and may be called after `stop`. */
    void (*follow_chains)(void *source, uint32_t pid, const struct chain_layout *layout);
    /* Optional. Runs on the ingest thread before it takes any record, for a source that has a queue
     * of its own and gives the ingest what is older. */
    void (*before_record)(void *source, const struct record *record);
    /* Optional. Runs on the ingest thread just before it takes a RECORD_SAMPLE, to add what was
     * read after the sample had been drained. That must last until the next call. */
    void (*complete_sample)(void *source, struct record *record);
    /* Optional. Runs on the ingest thread, after each batch of records. */
    void (*after_batch)(void *source);
    /* Stops for good, and adds the remaining records to the backlog. It is also called if `start`
     * failed or was never reached. */
    void (*stop)(void *source);
    /* Optional. Adds totals and notices to the profile, after the last record. */
    void (*add_facts)(void *source);
    void (*close)(void *source);
};

struct source {
    const struct source_type *type;
    void *state;
};

typedef VEC(struct source) source_vec;

/* Opens each source that the recording uses. Close them after a failure too. */
bool sources_open(source_vec *sources, struct recording *recording, struct error *err) MUST_CHECK;
void sources_close(source_vec *sources);
