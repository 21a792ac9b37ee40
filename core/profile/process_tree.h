/* Derives a profile's `process_tree` from its rows of processes and their facts, and names
 * processes so that a reader can tell two of one program apart. */
#pragma once

#include "core/base/text.h"
#include "core/profile/profile.h"

/* Replaces the tree. profile_set_display_names calls it. Returns false, and leaves the tree empty,
 * if memory runs out. */
bool process_tree_build(struct profile *profile) MUST_CHECK;

/* Returns an image of node 0 for a row that is newer than the tree. */
static inline const struct process_image *process_image_of(const struct profile *profile,
                                                           process_id row)
{
    static const struct process_image none;
    return row < profile->process_tree.images.count ? &profile->process_tree.images.items[row]
                                                    : &none;
}

/* Returns the index of a node, or 0 if there is no such process. */
uint32_t process_tree_find(const struct profile *profile, uint32_t pid, uint32_t reuse);
/* Returns how many earlier processes had the pid of this row. */
uint32_t process_pid_reuse(const struct profile *profile, process_id row);
/* Returns the pid, or as in 120.2 for the second process that had it. */
struct short_text process_id_text(uint32_t pid, uint32_t reuse);

/* Returns the title, or else the command line, or else the name with a note on why that is all. */
const char *process_command(const struct profile *profile, process_id row);
/* Returns the name alone, unless another process has that name and another command. Then it has
 * enough of its command to differ, as in "cc1 … parser.c". */
const char *process_label(const struct profile *profile, process_id row);
/* Returns the process's label for a main thread of the same name, and otherwise its own name. */
const char *labelled_thread_name(const struct profile *profile, thread_id id);
