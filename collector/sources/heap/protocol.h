/* The shared memory through which the preloaded library reports to the recorder. Each thread
 * appends messages to a chunk of its own, so that a thread which is killed holds up no other. The
 * recorder merges the chunks by time, and trusts none of their bytes. */
#pragma once

#include "collector/records/frame_chain.h"

#include <stdatomic.h>

/* Its value is "ID:KEY": the System V segment, and the key at its start. */
#define HEAP_VARIABLE "HEARTH_HEAP"
/* The library's functions that do its own work, as opposed to passing a call on, begin so. */
#define HEAP_OWN_WORK_PREFIX "note_"

enum {
    HEAP_CHUNK_BYTES = 64 << 10,
    HEAP_MAX_CHUNKS = 1 << 15,
    HEAP_MAX_STACK = 2 << 20,
    HEAP_LAYOUT_SLOTS = 256,
};

/* The registers that a call preserves, with the stack pointer and the pc, as perf numbers them. */
#if defined(__x86_64__)
#define HEAP_REGISTER_MASK UINT64_C(0xf001c2)
enum { HEAP_REGISTERS = 8, HEAP_SP = 2 };
#else
#define HEAP_REGISTER_MASK UINT64_C(0x1fff80000)
enum { HEAP_REGISTERS = 14, HEAP_SP = 12 };
#endif

enum heap_message_kind {
    HEAP_START = 1, /* struct heap_start: the library has begun in a new program */
    HEAP_STACK,     /* bytes of the thread's stack, which begin `position` below its end */
    HEAP_FRAMES,    /* struct chain_frame: those of an interpreter, from index `position` */
    HEAP_ALLOCATE,  /* struct heap_allocation; `position` is the size of its stack */
    HEAP_MAP,       /* the same, for an anonymous mapping */
    HEAP_FREE,      /* struct heap_release */
    HEAP_UNMAP,     /* the same */
};

/* A thread's times always increase. The body follows, in a multiple of 8 bytes. */
struct heap_message {
    uint64_t time;
    uint32_t position;
    uint16_t kind, body_size;
};

struct heap_start {
    uint64_t image; /* a random number, which a fork keeps and an exec replaces */
    uint64_t sees_malloc;
};

/* It applies only to what was allocated before `time`, which is from before the call. The address
 * may have been handed out again by the time of the message. */
struct heap_release {
    uint64_t time, address, size; /* the size is that of an unmapping */
};

enum { HEAP_HAS_CHAIN = 1, HEAP_CHAIN_IS_CUT = 2 };

/* Its stack is whatever the thread's HEAP_STACK messages have left, since they carry only what
 * changed. */
struct heap_allocation {
    uint64_t address, size;
    struct heap_release moved; /* after mremap; otherwise its size is 0 */
    uint64_t chain_thread, chain_holder;
    uint32_t cpu;
    uint16_t flags, frame_count;
    uint64_t registers[HEAP_REGISTERS];
};

#define HEAP_CHUNK_IS_FULL (UINT32_C(1) << 31)

struct heap_chunk {
    _Atomic uint32_t committed; /* the bytes of whole messages, and perhaps HEAP_CHUNK_IS_FULL */
    uint32_t pid, tid, unused;
    uint8_t bytes[HEAP_CHUNK_BYTES - 16];
};

enum heap_state { HEAP_SAMPLING, HEAP_PAUSED, HEAP_STOPPED };

/* The recorder sets `image` last, and clears it first. */
struct heap_layout_slot {
    _Atomic uint64_t image;
    struct chain_layout layout;
};

struct heap_area {
    uint64_t key, rate;
    uint32_t chunk_count;
    _Atomic uint64_t read_at; /* when the recorder last showed that it is there */
    _Atomic uint32_t state;
    _Atomic uint64_t dropped_allocations, dropped_frees;
    _Atomic uint64_t taken[HEAP_MAX_CHUNKS / 64]; /* threads set bits; the recorder clears them */
    struct heap_layout_slot layouts[HEAP_LAYOUT_SLOTS]; /* by image */
};

/* The header has the room of one chunk, and the chunks follow it. */
_Static_assert(sizeof(struct heap_area) <= HEAP_CHUNK_BYTES, "the header is too large");

static inline struct heap_chunk *heap_chunk_at(struct heap_area *area, uint32_t index)
{
    return (struct heap_chunk *)(void *)area + 1 + index;
}

static inline struct heap_layout_slot *heap_layout_slot(struct heap_area *area, uint64_t image)
{
    return &area->layouts[(image >> 32) % HEAP_LAYOUT_SLOTS];
}

/* An allocation costs its size plus one, so that empty ones are counted too. One that costs at
 * least the rate is always sampled. The others are sampled where a Poisson process with that mean
 * distance falls within them. */
static inline bool heap_is_always_sampled(uint64_t size, uint64_t rate)
{
    return size >= rate - 1;
}
