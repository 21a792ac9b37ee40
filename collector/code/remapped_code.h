/* Some programs copy their own code to anonymous or huge pages, and map those in its place. The
 * mapping then names no file. This finds the binary from the mappings around it, and accepts each
 * page only if the process has there exactly what the file has. */
#pragma once

#include "collector/process/proc_scan.h"
#include "collector/symbols/debug_files.h"

struct remap_search {
    uint32_t pid, tid;
    const struct file_view *view;
    const struct search_paths *paths;
    uint64_t start, end; /* of the mapping that names no binary */
};

/* Passes on a mapping record for each run of such pages. It finds none in a process that has gone,
 * or that keeps its memory from hearth. */
void find_remapped_code(const struct remap_search *search, record_sink *sink, void *context);
