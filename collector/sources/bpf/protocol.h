/* What the BPF program and the recorder share. It is compiled for both. */
#pragma once

#include "collector/records/frame_chain.h"
#include "collector/records/stack_hints.h"

enum copy_use { COPY_FOR_SAMPLES, COPY_FOR_WAITS, COPY_USES };

/* The percentage of each CPU's time that long copies may take. */
enum { PERCENT_FOR_SAMPLES = 20, PERCENT_FOR_WAITS = 5 };

/* An event tells the program its tag in attr.sig_data. A sampled event's is its index. */
enum { TAG_OF_WAITS = 255, EVENT_TAGS };

struct copy_limits {
    /* This much is copied from a stack whose end is not known, and whatever the time it takes. */
    uint32_t usual_bytes;
    uint32_t max_bytes;
};

/* Both sides have this mapped. */
struct copier_memory {
    struct copy_limits limits[COPY_USES];
    uint32_t skips_foreign;    /* whole CPUs are sampled, but only some of their tasks recorded */
    uint64_t lost[EVENT_TAGS]; /* samples that were dropped because their copy did not fit */
    struct stack_hints hints;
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
};

enum { PIECE_BYTES = 16 << 10 };

/* A copy is a series of pieces, which the program writes to the ring of its sample, just before the
 * sample. If one does not fit, it drops the sample. Only the last header is complete. */
struct piece_header {
    uint64_t sp;             /* in user space */
    uint64_t thread, holder; /* as in struct frame_chain */
    uint32_t wanted_bytes;   /* of stack; unreadable pages are in no piece */
    uint32_t offset, size;   /* of the bytes that follow, within the stack or the array of frames */
    uint16_t index;
    uint8_t kind, flags;
};
