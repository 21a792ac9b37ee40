/* An interpreter that keeps its frames on the heap links them into a chain for each thread. The
 * chain is gone within microseconds, so a source copies it with the sample. The layout says where
 * it is in plain offsets, so that the source needs to know nothing about the runtime. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CHAIN_FRAMES = 4096,
    CHAIN_FRAME_BYTES = 128, /* the fields of a frame lie within this many bytes of its start */
    /* A thread's pthread_t is its thread pointer, or at most this far below it. */
    MAX_PTHREAD_DISTANCE = 4096,
    CHAIN_COMPARED_BYTES = 4096,
    CHAIN_NO_FIELD = 0xffff,
};

/* Each uint16_t is the offset of a field, which has 8 bytes unless it says otherwise. */
struct chain_layout {
    uint64_t interpreters; /* the address of the pointer to the first interpreter */
    uint64_t code_mask;    /* removes tag bits from a frame's pointer to its code */
    uint16_t interpreter_next, interpreter_threads;
    uint16_t thread_next, thread_pthread;
    uint16_t thread_tid; /* in the process's own namespace; may be CHAIN_NO_FIELD */
    /* The pointer to the innermost frame. Unless `holder_frame` is CHAIN_NO_FIELD, it points to a
     * holder instead, and that field of the holder points to the frame. */
    uint16_t thread_frame, holder_frame;
    uint16_t frame_caller, frame_code, frame_position, frame_kind;
    /* A field of the code that never changes, and that other code at its address would not share.
     */
    uint16_t code_stamp;
};

/* The 8 bytes at each of those offsets. The runtime's reader picks out narrower fields. */
struct chain_frame {
    uint64_t address;
    uint64_t code; /* already masked */
    uint64_t position, kind;
    uint64_t stamp; /* 0 if the code could not be read */
};

enum chain_origin {
    CHAIN_NOT_READ,  /* no source tried, or the thread is not one of the interpreter's */
    CHAIN_AT_SAMPLE, /* the thread was interrupted or blocked, so the chain matches its stack */
    CHAIN_LATE,      /* the thread had run on since the sample */
    CHAIN_UNMOVED,   /* late, but the sample's innermost CHAIN_COMPARED_BYTES were still the same */
    CHAIN_STALE,     /* so late that the thread had blocked, or may have done anything */
};

struct frame_chain {
    const struct chain_frame *frames; /* innermost first */
    uint32_t count;
    uint32_t delay_ns; /* of a late chain */
    uint8_t origin;
    bool is_cut;     /* it did not end with a null pointer */
    uint64_t thread; /* the address of the interpreter's state for the thread */
    uint64_t holder; /* or 0 */
};

/* Learns which processes have chains. It is called on the ingest thread, with a NULL layout once
 * the process has exited or called exec. */
struct chain_sink {
    void (*follow)(void *context, uint32_t pid, const struct chain_layout *layout);
    void *context;
};
