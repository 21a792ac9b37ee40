#include "core/formats/import/importer.h"

const struct importer *const importers[] = {
    &hearth_importer,
    &perf_script_importer,
    &pprof_importer,
    &speedscope_importer,
    &cpuprofile_importer,
    &folded_importer,
    NULL,
};
