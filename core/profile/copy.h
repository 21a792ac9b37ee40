/* Copies rows from one profile into another, each with what it refers to and nothing else, so that
 * no string comes along unless a copied row uses it. Every function gives the row's id in the
 * target. Running out of memory is noted in the builder. */
#pragma once

#include "core/profile/builder.h"

/* Set the fields up to `task_ids`, and zero the rest. */
struct copier {
    const struct profile *from;
    struct builder *to;
    int64_t time_shift;         /* added to every time */
    const struct map *task_ids; /* the pids and tids that change, or NULL */

    /* By row of the source: the target's row, or 0 if it is not copied yet. To send a module
     * elsewhere, set its entry before anything uses it. */
    u32_vec strings, modules, functions, frames, locations, stacks, processes, threads;
    u32_vec chain_frames, chain_stacks;
};

/* Call it first. False when memory runs out. */
bool copier_begin(struct copier *copier) MUST_CHECK;
void copier_free(struct copier *copier);

string_id copy_string(struct copier *copier, string_id id);
module_id copy_module(struct copier *copier, module_id id);
function_id copy_function(struct copier *copier, function_id id);
/* One frame alone, inlined into a frame of the target or into none. */
frame_id copy_frame_into(struct copier *copier, frame_id id, frame_id inlined_into);
/* The location's address under a frame of the target. Where the target knows that address under
 * another frame, it gets another generation, so that neither name is lost. */
location_id copy_location_as(struct copier *copier, location_id id, frame_id frame);
location_id copy_location(struct copier *copier, location_id id);
stack_id copy_stack(struct copier *copier, stack_id id);
/* A thread's last row holds its last name, so copy threads in the order of their ids. */
thread_id copy_thread(struct copier *copier, thread_id id);

/* The row as the target would hold it, but for its stack, which is left 0. */
struct sample copy_sample(struct copier *copier, const struct samples *samples, size_t row);

/* These append the row, which may be the caller's changed copy of one of the source's. */
void copy_loss(struct copier *copier, struct loss loss);
void copy_thread_state(struct copier *copier, struct thread_state state);
void copy_wakeup(struct copier *copier, struct wakeup wakeup);
void copy_counter(struct copier *copier, struct counter counter);
void copy_code(struct copier *copier, struct code code);
void copy_source(struct copier *copier, struct source_text source);
void copy_notice(struct copier *copier, struct notice notice);
void copy_fact(struct copier *copier, struct fact fact);
