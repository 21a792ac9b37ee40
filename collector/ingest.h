/* Builds a profile from records in time order. One thread at a time uses it. Running out of memory
 * is noted in the builder. */
#pragma once

#include "collector/code/origin.h"
#include "collector/embed/module_files.h"
#include "collector/records/stack_roots.h"
#include "collector/records/trace_fields.h"
#include "collector/sched/schedule.h"
#include "collector/symbols/debug_files.h"
#include "collector/unwind/arch.h"
#include "core/profile/builder.h"

#include <stdatomic.h>

struct ingest_options {
    const struct arch *host; /* the machine that took the samples; NULL if none can be unwound */
    const struct origin *origin; /* for records from a file, which never touch a running process */
    const struct search_paths *paths;
    const atomic_bool *skip_lines; /* once set, no more DWARF is read */
    bool drop_foreign_tasks;       /* see struct sampler for both */
    bool drop_second_samples;
    struct stack_roots *roots; /* unless NULL, it learns where stacks end */
};

struct ingest;

/* The builder, and what the options point to, must outlive it. NULL on failure. */
struct ingest *ingest_new(struct builder *builder, const struct ingest_options *options,
                          struct error *err);
void ingest_free(struct ingest *ingest); /* accepts NULL */

/* The record time that is 0 in the profile. Call it before the first sample. */
void ingest_set_time_origin(struct ingest *ingest, uint64_t time);
/* Reads the kernel's symbols now. Left to the first sample, that holds up later records for a tenth
 * of a second, by when a brief program may have exited and its file been removed. */
void ingest_load_kernel_symbols(struct ingest *ingest);
/* Lets the samples of a tracepoint's event have their fields. */
void ingest_describe_fields(struct ingest *ingest, uint32_t event, struct trace_format format);
/* From now on, switches, wake-ups and the like become thread states: see sched/schedule.h. */
void ingest_follow_schedule(struct ingest *ingest, const struct schedule_options *options);
/* Writes the states that are still open as far as `time`, a record's, by when every record must
 * have been ingested. For a live recording, before each flush. */
void ingest_flush_schedule(struct ingest *ingest, uint64_t time);
/* For a pause: nothing is known of any thread from `time` until its first record after resuming. */
void ingest_suspend_schedule(struct ingest *ingest, uint64_t time);
void ingest_resume_schedule(struct ingest *ingest);
/* Ends the open states at `time`. Call it once, after the last record. */
void ingest_end_schedule(struct ingest *ingest, uint64_t time);

/* Whether, since the last call, the stack of a wait was cut where a read of the blocked thread
 * would get further. */
bool ingest_take_short_wait_stack(struct ingest *ingest);

/* Learns the threads and mappings of a running process from /proc. */
void ingest_scan_process(struct ingest *ingest, uint32_t pid);
void ingest_record(struct ingest *ingest, const struct record *record);

/* Call a few times a second, and at the end until it gives true. It asks for the inline frames and
 * lines of new locations, takes in those found within `wait_ms`, and lets go of what has exited.
 * True if no names are still to come. */
bool ingest_tend(struct ingest *ingest, int wait_ms);

/* The copies of mappings that forks have made and that are still held. */
size_t ingest_inherited_mappings(const struct ingest *ingest);

/* Whether a runtime that was asked to write its names at exit is still running. */
bool ingest_awaits_exit(const struct ingest *ingest);
/* After the last record: reads what runtimes have written by now. */
void ingest_finish(struct ingest *ingest);

/* The binaries that are still open, for use once no names are still to come. */
struct file_lender ingest_file_lender(struct ingest *ingest);
