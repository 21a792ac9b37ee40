/* The recorder. A record travels this way:
 *
 * source (sources/source.h) -> drain thread (drainer.h) -> backlog -> ingest thread ->
 * ingest_record -> profile -> a file (profile_stream.h) or segments (rotation.h)
 *
 * A third thread reads DWARF, so that neither a slow disk nor large debug files cost samples. Call
 * the functions in this order: open, start, stop, wait_for_lines until it returns true, finish,
 * free. */
#pragma once

#include "collector/embed/embed.h"
#include "collector/events/sampling_plan.h"
#include "collector/events/target.h"
#include "collector/live/rotation_options.h"
#include "collector/proc/proc.h"
#include "collector/symbols/search/debug_files.h"
#include "core/profile/builder.h"

struct recorder_options {
    struct target target;
    struct sampling_request sampling;
    struct search_paths paths;
    const char *commit;      /* of the program's git checkout; NULL or "" if unknown */
    const char *description; /* the command line, or the target in words */
};

struct recorder;

/* Opens the sources without starting them. Call it while the process has one thread. The options
 * must outlive the recorder. Returns NULL on failure. */
struct recorder *recorder_open(const struct recorder_options *options, struct error *err);
void recorder_free(struct recorder *recorder); /* at any point; accepts NULL */

const struct sampling_plan *recorder_plan(const struct recorder *recorder);

/* On success, a valid empty profile has already been written to the descriptor. */
bool recorder_start(struct recorder *recorder, int output_fd, struct error *err) MUST_CHECK;
/* Starts a recorder that makes segments in place of a file: see rotation.h. Of the functions that
 * follow recorder_stop below, only recorder_skip_lines applies to it. The options must outlive the
 * recorder. */
bool recorder_start_rotating(struct recorder *recorder, const struct rotation_options *options,
                             struct error *err) MUST_CHECK;

enum segment_wait { SEGMENT_TAKEN, SEGMENT_NOT_YET, SEGMENTS_ENDED, SEGMENTS_FAILED };

/* Waits up to `wait_ms` for the next segment, which the caller frees. The last one comes after
 * recorder_stop. While one is not taken, the next cannot end. */
enum segment_wait recorder_take_segment(struct recorder *recorder, int wait_ms,
                                        struct profile **segment, struct error *err);

/* Call it between the start and the stop. A paused recorder takes no samples and counts no time,
 * but still tracks tasks and their mappings. */
void recorder_set_paused(struct recorder *recorder, bool paused);
bool recorder_is_paused(const struct recorder *recorder);
/* Returns true if writing has failed, which ends the recording. recorder_finish reports why. */
bool recorder_failed(const struct recorder *recorder);
/* Stops sampling. What was sampled still gets written. */
void recorder_stop(struct recorder *recorder);

/* Call it after the stop if the target exited. Lists the child processes that are still running,
 * and adds a notice about them. */
void recorder_note_survivors(struct recorder *recorder, u32_vec *pids);
/* After the stop, returns true if a runtime that writes its symbols at exit is still running. */
bool recorder_awaits_exit(struct recorder *recorder);

/* Waits up to `wait_ms` for the last inline frames and lines. Returns true once all have
 * arrived. */
bool recorder_settle(struct recorder *recorder, int wait_ms);
/* Ends that wait quickly, at the cost of the lines that have not arrived yet. */
void recorder_skip_lines(struct recorder *recorder);
/* After that wait, adds the code and source of sampled functions. See embed.h. */
void recorder_embed(struct recorder *recorder, struct embed_limits limits,
                    bool (*should_stop)(void *context), void *context);

/* The caller may add to the profile once it has called recorder_wait_for_lines. After
 * recorder_finish, the profile has one row of totals for each event and stack, and one for each
 * kind of thread state. */
struct builder *recorder_builder(struct recorder *recorder);
/* After that wait, stores the CPU time that the scheduler charged to the target while recording. */
void recorder_set_target_time(struct recorder *recorder, struct cpu_times used);
/* The same for the peak RSS that wait4 reported, which is the command's own if it had no child. */
void recorder_set_target_peak(struct recorder *recorder, int64_t bytes);
bool recorder_finish(struct recorder *recorder, struct error *err) MUST_CHECK;
uint64_t recorder_bytes_written(const struct recorder *recorder);
