#include "core/formats/import/importer.h"

const struct importer *const importers[] = {
    &hearth_importer,
    &jfr_importer,
    &perf_script_importer,
    &pprof_importer,
    &firefox_importer,
    &chrome_trace_importer,
    &speedscope_importer,
    &heapprofile_importer,
    &cpuprofile_importer,
    &folded_importer,
    NULL,
};
