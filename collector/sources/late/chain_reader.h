/* Reads a thread's chain of interpreter frames from outside, without stopping it. Each thread of
 * hearth that does so has a reader of its own. */
#pragma once

#include "collector/records/record.h"
#include "collector/sources/late/followed.h"
#include "collector/sources/late/snapshot.h"

struct known_thread {
    uint32_t serial; /* of its process */
    uint32_t inner_tid;
    uint64_t state, pthread; /* 0 until they are found */
    uint64_t first_miss, next_search;
    u64_vec blocks; /* for the snapshot */
};

struct known_stamp {
    uint64_t code, stamp;
    uint64_t first_seen, next_read;
    uint32_t serial;
};

enum { KNOWN_STAMPS = 4096 };

/* Zero-initialised means empty. */
struct chain_reader {
    struct snapshot snapshot;
    VEC(struct known_thread) threads;
    struct map thread_by_tid;
    VEC(struct chain_frame) frames, earlier_frames;
    struct known_stamp stamps[KNOWN_STAMPS];
    bool saw_new_code; /* the caller may clear it */
};

/* Sets the sample's `interpreter`, which points into the reader. Its origin is CHAIN_NOT_READ,
 * CHAIN_LATE or CHAIN_UNMOVED. */
void chain_reader_read(struct chain_reader *reader, const struct chain_process *process,
                       struct record *record);
/* A thread that runs during a read may leave a chain that is pieced together from several moments.
 * This reads the record's chain again, and keeps only the frames that both reads agree on. Returns
 * whether that is all of them. */
bool chain_reader_confirm(struct chain_reader *reader, const struct chain_process *process,
                          struct record *record);
void chain_reader_free(struct chain_reader *reader);
