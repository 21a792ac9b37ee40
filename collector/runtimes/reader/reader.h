/* The interface to the part of a runtime that reads a running process from outside, to find the
 * functions and lines of its own language.
 *
 * A reader runs on the ingest thread, some milliseconds after the sample. By then objects may have
 * moved or been freed, and the process may have exited or called exec. A reader checks what it
 * reads before it trusts it, and leaves a frame unnamed when in doubt.
 *
 * It learns about the process only from its context and its arguments, and never from a clock or a
 * file, so that a saved capture replays exactly. */
#pragma once

#include "collector/runtimes/reader/exports.h"
#include "collector/unwind/machine_state.h"
#include "collector/unwind/unwind.h"

struct script_files;

/* It lasts from `attach` to `detach`. Running out of memory is noted in the builder. */
struct reader_context {
    struct runtime_process *process;
    struct memory *memory; /* begun anew for each sample */
    struct builder *builder;
    struct interner *rules;
    const struct arch *arch;
    const struct sample_record *sample; /* the current one; NULL outside a sample */
    uint64_t time;                      /* of the current record */
    /* When the reading for this sample began, on the same clock. What is still true then needs no
     * second check for the other samples up to that time. */
    uint64_t now;
    int64_t (*clock)(void); /* NULL in a replay; see reader_clock */
    struct script_files *files;
    /* For a reader that `inherit` made: the time of the fork, and where the parent's state is. That
     * becomes NULL once the parent has exited or called exec. */
    uint64_t forked_at;
    void *const *parent_state;
};

/* Returns a time after all the reads so far. The reader may have been held up since `now`. */
static inline uint64_t reader_clock(const struct reader_context *context)
{
    return context->clock ? MAX((uint64_t)context->clock(), context->now) : context->now;
}

enum attach_status {
    ATTACH_LATER, /* the runtime has not been loaded or initialised yet, so try again */
    ATTACH_DONE,
    ATTACH_UNSUPPORTED,
};

struct attach_result {
    enum attach_status status;
    void *state;
    /* What was found, such as "Name 3.11", and if it is unsupported, which versions would work. */
    char version[64];
    const char *supported;
};

/* A sample's native stack, as it was unwound. */
struct native_stack {
    uint32_t tid;
    const struct native_frame *frames; /* innermost first */
    const location_id *locations;      /* of those frames */
    size_t count;
    bool is_whole;
    struct stack_copy copy;
};

/* All but the first three are optional. */
struct runtime_reader {
    /* The exports last until `detach`. */
    struct attach_result (*attach)(struct reader_context *context, const export_tables *exports);
    /* May add notices. It must not read the process. */
    void (*detach)(void *state);
    /* Appends the stack to show, innermost first: the native locations, with the language's frames
     * among them or in their place. The interpreter's own frames stay, since the views hide them.
     * Returns false if outer frames are missing although the native stack was whole. */
    bool (*name_frames)(void *state, const struct native_stack *stack, u32_vec *locations);

    /* Takes the place of `attach` for a forked child, which may already have exited, so it must not
     * read the process. Returns the child's state, or NULL if memory runs out. */
    void *(*inherit)(struct reader_context *context, const void *parent_state);
    /* The unwinder asks this first, for every address. Returns false if the code is not the
     * reader's to describe, and then binaries, perf maps and `jit_rule` apply. */
    bool (*find_code)(void *state, uint64_t pc, bool is_return_address, struct code_site *site);
    /* The same, but asked only about code in a binary that has no symbol for it. If that code is
     * mapped twice, each of its addresses is tried. */
    bool (*find_stripped_code)(void *state, uint64_t pc, bool is_return_address,
                               struct code_site *site);
    /* For a runtime whose frames a source must copy. Returns NULL if there are none. */
    const struct chain_layout *(*chain_layout)(void *state);
    /* Called after name_frames. Returns the name that the language gave the thread, or 0. */
    string_id (*thread_name)(void *state, uint32_t tid);
};
