/* Copies rows from one profile into another, each with what it refers to and nothing else, so that
 * no string comes along unless a copied row uses it. The schema determines how each column is
 * copied. Running out of memory is recorded in the builder. */
#pragma once

#include "core/profile/builder.h"

/* Set the fields up to `task_ids`, and zero the rest. */
struct copier {
    const struct profile *from;
    struct builder *to;
    int64_t time_shift;         /* added to every time */
    const struct map *task_ids; /* the pids and tids that change, or NULL */

    /* These map an id in the source to the id in the target, or to 0 if it is not copied yet. To
     * send a row elsewhere, set its entry before anything uses it. */
    u32_vec strings, ids[TABLE_COUNT];
    u32_vec pending; /* rows that wait for their parent to be copied */
};

/* Call it first. Returns false if memory runs out. */
bool copier_begin(struct copier *copier) MUST_CHECK;
void copier_free(struct copier *copier);

/* The following functions return an id in the target. */

string_id copy_string(struct copier *copier, string_id id);
/* Copies a row of a table that other rows refer to, once. A thread's last row contains its last
 * name, so copy threads in the order of their ids. */
uint32_t copy_id(struct copier *copier, enum table_id table, uint32_t id);
/* Adds a row of any table. It is one of the source's, or the caller's modified copy of one. An
 * event is added without its samples. */
uint32_t copy_row(struct copier *copier, enum table_id table, const void *row);
/* Copies one frame alone, inlined into a frame of the target or into none. */
frame_id copy_frame_into(struct copier *copier, frame_id id, frame_id inlined_into);
/* Copies the location's address under a frame of the target. If the target has that address under
 * another frame, the copy gets another generation, so that neither name is lost. */
location_id copy_location_as(struct copier *copier, location_id id, frame_id frame);

/* Copies the title, or else the arguments, of a process with this image, and no other fact. */
void copy_process_command(struct copier *copier, process_id id, const struct process_image *image);

/* Copies every row of a table. */
void copy_table(struct copier *copier, enum table_id table);
/* Returns the sample as the target would store it. To replace or drop a column, pass a copy of
 * `samples` in which it is NULL. */
struct sample copy_sample(struct copier *copier, const struct samples *samples, size_t row);
