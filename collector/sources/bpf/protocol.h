/* What the BPF program and the recorder share. It is compiled for both. */
#pragma once

#include "collector/records/frame_chain.h"
#include "collector/records/process_reading.h"
#include "collector/records/stack_hints.h"

enum copy_use { COPY_FOR_SAMPLES, COPY_FOR_WAITS, COPY_USES };

/* The percentage of the time that long copies may take. */
enum { PERCENT_FOR_SAMPLES = 25, PERCENT_FOR_WAITS = 5 };

/* An event tells the program its tag in attr.sig_data. A sampled event's is its index. */
enum { TAG_OF_WAITS = 255, EVENT_TAGS };

struct copy_limits {
    /* This much is copied from a stack whose end is not known, and whatever the time it takes. */
    uint32_t usual_bytes;
    uint32_t max_bytes;
    /* A longer copy must keep the ring's unread pieces below this. It is better to shorten a stack
     * than to lose the next samples. */
    uint32_t max_unread_bytes;
    /* The most time that one sample stands for. With a timer's period here, the percentage is of
     * the target's time on a CPU, and not of all that CPU's time. */
    uint32_t max_interval_ns;
};

/* Each CPU has an output for each use. */
enum { MAX_OUTPUTS = 4096 * COPY_USES };

static inline uint32_t output_index(uint32_t cpu, uint32_t use)
{
    return (cpu * COPY_USES + use) % MAX_OUTPUTS;
}

struct probe_settings {
    uint32_t pid_namespace; /* the inode of the recorder's */
    bool copies_arguments, covers_all_tasks;
};

enum { PROCESS_RING_BYTES = 1 << 20 };

/* From an exec or an exit. The arguments follow it. */
struct process_message {
    uint64_t time;
    int64_t max_rss_pages, peak_pages; /* of all its images, and of this one or 0 */
    uint32_t pid, argument_bytes;
    uint32_t occasion, arguments_are_cut;
};

/* Both sides have this mapped. */
struct copier_memory {
    struct copy_limits limits[COPY_USES];
    uint32_t skips_foreign;    /* whole CPUs are sampled, but only some of their tasks recorded */
    uint64_t lost[EVENT_TAGS]; /* samples that were dropped because their copy did not fit */
    volatile uint32_t
        read_bytes[MAX_OUTPUTS]; /* the last `sent_bytes` that the recorder has read */
    struct stack_hints hints;
    struct probe_settings probes;
};

struct followed_process {
    struct chain_layout layout;
    uint64_t frame_bytes; /* up to the end of the last field, since a frame may end its mapping */
};

enum piece_kind { PIECE_OF_CHAIN, PIECE_OF_STACK };

enum piece_flag {
    PIECE_IS_LAST = 1 << 0,
    COPY_HAS_CHAIN = 1 << 1,
    COPY_CHAIN_IS_CUT = 1 << 2,
    COPY_RAN_OUT_OF_TIME = 1 << 3,
    COPY_LACKED_ROOM = 1 << 4,
};

enum { PIECE_BYTES = 16 << 10 };

/* A copy is a series of pieces, which the program writes to the ring of its sample, just before the
 * sample. If one does not fit, it drops the sample. Only the last header is complete. */
struct piece_header {
    uint64_t sp;             /* in user space */
    uint64_t thread, holder; /* as in struct frame_chain */
    uint32_t wanted_bytes;   /* of stack; unreadable pages are in no piece */
    uint32_t offset, size;   /* of the bytes that follow, within the stack or the array of frames */
    uint32_t sent_bytes;     /* to this output so far, with this piece; it wraps around */
    uint16_t index;
    uint8_t kind, flags;
};
