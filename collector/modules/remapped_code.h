/* Some programs copy their own code to anonymous or huge pages, and map those in its place. The
 * mapping then names no file. This finds the binary from the mappings around it, and accepts each
 * page only if the process has there exactly what the file has. */
#pragma once

#include "collector/host/host.h"

struct remap_search {
    struct host *host;
    uint32_t pid, tid;
    const struct file_view *view;
    uint64_t start, end; /* of the mapping that names no binary */
};

/* Passes on a mapping record for each run of such pages. It finds none if the host cannot read the
 * process's memory. */
void find_remapped_code(const struct remap_search *search, record_sink *sink, void *context);
