/* The binaries of a recording, each opened once, and the thread that reads their DWARF. */
#pragma once

#include "collector/code/binary.h"
#include "collector/embed/module_files.h"
#include "collector/symbols/line_thread.h"

/* Set `context` and `lines` in a zeroed one. */
struct binaries {
    struct code_context context;
    struct line_thread *lines; /* freed with the rest */
    VEC(struct binary *) all;  /* oldest first */
    struct map index_by_key;
    VEC(const struct file_view *) closed_views; /* by module */
    uint64_t opened;                            /* how many ever were */
};

/* The length of a mapping's path without the kernel's " (deleted)". */
size_t mapped_path_length(const char *path);

/* The binary already known for a mapping, or NULL. */
struct binary *binaries_find(struct binaries *binaries, const struct mapping_record *mapping);
/* Opens the file of a mapping that thread `tid` has. A file that cannot be read still gives a
 * binary; NULL means that memory ran out. */
struct binary *binaries_open(struct binaries *binaries, const struct mapping_record *mapping,
                             uint32_t tid, const struct file_view *view);

/* Sends new locations to the line thread, and closes the oldest binaries that nothing maps, so
 * that a run of many programs holds neither their descriptors nor their memory. */
void binaries_tend(struct binaries *binaries);
/* A file_lender's `lend`. The line thread must have no work. */
struct module_files binaries_lend(void *context, module_id module);
void binaries_free(struct binaries *binaries);
