/* The process images of a recording that generate code. It finds their perf maps and jitdumps, and
 * keeps those read up to the record in hand. Running out of memory is noted in the builder. */
#pragma once

#include "collector/code/jit_code.h"
#include "collector/tasks/tasks.h"

struct jit_images {
    struct tasks *tasks;
    struct jit_context context;
    struct jit_clock origin;
    VEC(struct jit_code *) all; /* parents before their children */
    struct map index_by_pid;    /* of those that have not ended */
    struct map birth_by_pid;    /* of every live process that began since the origin, in ms */
    unsigned runtimes_seen;     /* a bit for each */
};

/* Takes a zeroed one, before any launched command runs. */
void jit_images_begin(struct jit_images *images, struct tasks *tasks, struct code_context *code);
void jit_images_free(struct jit_images *images);

/* Each is called with the record in hand. */
void jit_images_note_mapping(struct jit_images *images, const struct live_thread *thread,
                             const struct mapping_record *mapping, bool is_generated);
void jit_images_note_task(struct jit_images *images, const struct record *record);
/* The code of the sample's process, or NULL if that is not known to generate any. */
struct jit_code *jit_images_note_sample(struct jit_images *images, const struct record *record);

/* Names what can be named by now, and lets go of the images that have exited. */
void jit_images_tend(struct jit_images *images);
/* Whether a runtime that was asked to write its names at exit is still running. */
bool jit_images_await_exit(const struct jit_images *images);
/* Reads every file for the last time, and adds the notices. */
void jit_images_finish(struct jit_images *images);
