/* A live recording. One thread only drains the rings, a second unwinds, names and writes, and a
 * third reads DWARF, so that neither a slow disk nor large debug files cost samples.
 *
 * The calls come in this order: open, start, stop, settle until true, finish, free. */
#pragma once

#include "collector/embed/embed.h"
#include "collector/events/sampling_plan.h"
#include "collector/events/target.h"
#include "collector/process/proc_scan.h"
#include "collector/symbols/debug_files.h"
#include "core/profile/builder.h"

struct recorder_options {
    struct target target;
    struct sampling_request sampling;
    struct search_paths paths;
    const char *commit;      /* of the program's checkout; NULL or "" if unknown */
    const char *description; /* the command line, or the target in words */
};

struct recorder;

/* Opens the events, not yet running. Call it while the process has one thread. The options must
 * outlive the recorder. NULL on failure. */
struct recorder *recorder_open(const struct recorder_options *options, struct error *err);
void recorder_free(struct recorder *recorder); /* at any point; accepts NULL */

const struct sampling_plan *recorder_plan(const struct recorder *recorder);

/* On success the descriptor already holds a valid, empty profile. */
bool recorder_start(struct recorder *recorder, int output_fd, struct error *err) MUST_CHECK;
/* Between the start and the stop. A paused recorder takes no samples and counts no time, but goes
 * on following tasks and their mappings. */
void recorder_set_paused(struct recorder *recorder, bool paused);
bool recorder_is_paused(const struct recorder *recorder);
/* Whether writing has failed, which ends the recording. recorder_finish gives the reason. */
bool recorder_failed(const struct recorder *recorder);
/* Stops sampling. What was sampled still gets written. */
void recorder_stop(struct recorder *recorder);

/* After the stop, if the target's own end caused it: lists the processes that run on, and adds a
 * notice of them. */
void recorder_note_survivors(struct recorder *recorder, u32_vec *pids);
/* After the stop: whether a runtime that writes its names at exit is still running. */
bool recorder_awaits_exit(struct recorder *recorder);

/* Waits up to `wait_ms` for the last inline frames and lines. True once they are all in. */
bool recorder_settle(struct recorder *recorder, int wait_ms);
/* Makes settling quick, at the cost of the lines that are still to come. */
void recorder_skip_lines(struct recorder *recorder);
/* Once settled, adds the code and source of sampled functions. See embed.h. */
void recorder_embed(struct recorder *recorder, struct embed_limits limits,
                    bool (*should_stop)(void *context), void *context);

/* From the first recorder_settle on, the caller may add to the profile. After recorder_finish it
 * has one row of totals for each event and stack, and one for each kind of thread state. */
struct builder *recorder_builder(struct recorder *recorder);
/* Once settled: what the scheduler charged the target while it was recorded. */
void recorder_set_target_time(struct recorder *recorder, struct cpu_times used);
bool recorder_finish(struct recorder *recorder, struct error *err) MUST_CHECK;
uint64_t recorder_bytes_written(const struct recorder *recorder);
