/* The binaries of a recording, each opened once, and the thread that reads their DWARF. */
#pragma once

#include "collector/modules/binary.h"
#include "collector/modules/module_files.h"
#include "collector/symbols/dwarf/line_thread.h"

/* Set `context` and `lines` in a zeroed one. */
struct binaries {
    struct code_context context;
    struct line_thread *lines; /* freed with the rest */
    VEC(struct binary *) all;  /* oldest first */
    struct map index_by_key;
    VEC(const struct file_view *) closed_views; /* by module */
    uint64_t opened;                            /* in total, including closed ones */
};

/* Returns the binary that is already known for a mapping, or NULL. */
struct binary *binaries_find(struct binaries *binaries, const struct mapping_record *mapping);
/* Adds the binary behind a mapping of thread `tid`, even if its file cannot be read. Returns NULL
 * if memory runs out. */
struct binary *binaries_open(struct binaries *binaries, const struct mapping_record *mapping,
                             uint32_t tid, const struct file_view *view);

/* Sends new locations to the line thread, and closes the oldest binaries that nothing maps, so that
 * a run of many programs keeps neither their descriptors nor their memory. `now` is a record's
 * time. */
void binaries_poll(struct binaries *binaries, uint64_t now);
/* Frees what was read of DWARF that has not been needed for minutes. The line thread must be idle.
 */
void binaries_release_idle_dwarf(struct binaries *binaries, uint64_t now);
/* This is the `get` of a module_provider. The line thread must be idle. */
struct module_files binaries_module_files(void *context, module_id module);
void binaries_free(struct binaries *binaries);
