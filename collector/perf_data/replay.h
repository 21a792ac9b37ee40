/* Passes a file's records, in time order, to the same ingest as a live recording, and completes the
 * profile afterwards. A record's `event` is its index in the file's table. */
#pragma once

#include "collector/perf_data/switches.h"

enum { SAMPLE_TIME_BUCKETS = 1024 };

/* Set `metadata` in a zeroed one. Running out of memory is noted in the metadata's builder. */
struct replay {
    struct perf_metadata *metadata;
    bool only_states; /* see struct ingest_options */

    struct ingest *ingest; /* made for the first record, when the header is known */
    struct switches switches;
    atomic_bool skip_lines;
    uint64_t records, samples;
    uint64_t first_time, last_time;                /* of samples and switches */
    uint64_t sample_times[SAMPLE_TIME_BUCKETS][2]; /* the last two, by CPU or else by tid */
    u64_vec last_counts;
    struct map count_by_counter;
    struct map described;        /* the tracepoints whose formats were looked for */
    uint64_t lost_to_full_rings; /* as the kernel reported on the way */
    uint64_t lost_in_all;        /* the same as perf summed it at the end, from 6.1 */
    uint64_t unknown_samples;    /* of no event that the file describes */
};

/* Takes clones. `is_behind` says that more of them already wait. */
bool replay_records(struct replay *replay, struct record *const *records, size_t count,
                    bool is_behind, struct error *err) MUST_CHECK;
/* Waits for the names, and adds the events' descriptions, the duration and the notices. */
void replay_finish(struct replay *replay);
void replay_free(struct replay *replay);
