/* The table of formats that hearth reads. Each is one file that fills in a struct importer. */
#pragma once

#include "core/formats/import/source.h"
#include "core/profile/profile.h"

struct importer {
    const char *name; /* errors begin with it */
    /* It receives at least SOURCE_FIRST_BYTES, unless the file is shorter. */
    bool (*recognise)(const void *first_bytes, size_t size);
    /* The profile is new, and `source->data` starts with the file's first byte. For a truncated
     * file it reads the complete records, and sets the profile's `ending` and `ending_offset`. */
    bool (*read)(struct source *source, struct profile *profile, void *context, struct error *err);
};

extern const struct importer hearth_importer, perf_script_importer, pprof_importer, jfr_importer,
    firefox_importer, chrome_trace_importer, speedscope_importer, heapprofile_importer,
    cpuprofile_importer, folded_importer;

/* In the order in which they are tried. Ends in NULL. */
extern const struct importer *const importers[];
