/* Reads the start of a perf.data file, and in file mode the sections that it points to. */
#pragma once

#include "collector/perf_data/metadata.h"
#include "core/formats/import/source.h"

enum { PERF_MAGIC_SIZE = 8, PIPE_HEADER_SIZE = 16 };

struct perf_layout {
    bool big_endian, piped;
    uint64_t records_start;
    uint64_t records_end; /* UINT64_MAX in pipe mode, and if perf did not finish */
};

bool perf_magic_matches(const void *first_bytes, size_t size);
/* A missing or malformed section is only noted in the profile, since the records are still
 * readable. */
bool read_file_header(struct source *source, struct perf_layout *layout,
                      struct perf_metadata *metadata, struct error *err) MUST_CHECK;
