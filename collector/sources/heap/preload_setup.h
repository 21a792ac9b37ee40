/* What a command needs in its environment to have its heap sampled. It must exist before the
 * command is forked, and so before the recorder. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <sys/types.h>

enum { DEFAULT_HEAP_RATE = 512 << 10, MAX_HEAP_RATE = 1 << 30 };

/* Estimates, in bytes but for the count. */
struct heap_totals {
    int64_t allocated, allocations, peak, never_freed;
    uint64_t samples;
    bool was_seen; /* the library started in some program */
};

/* Zero-initialise it. */
struct heap_setup {
    struct heap_area *area; /* see protocol.h */
    uint64_t rate;          /* the program can change the area's copies of these two */
    uint32_t chunk_count;
    struct buffer library;          /* its path */
    struct buffer preload, address; /* each is NAME=VALUE */
    uint32_t command_pid;           /* the caller sets it, once the command is forked */
    struct heap_totals totals;      /* the source sets them at the end */
};

/* `user` is the one that the command runs as. The library's file stays in the cache folder, since
 * a child that outlives the recording still loads it at each exec. */
bool heap_setup_open(struct heap_setup *setup, uint64_t rate, uid_t user, struct error *err)
    MUST_CHECK;
void heap_setup_close(struct heap_setup *setup);
