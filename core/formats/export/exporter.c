#include "core/formats/export/exporter.h"

const struct exporter *const exporters[] = {
    &folded_exporter, &speedscope_exporter, &firefox_exporter,
    &pprof_exporter,  &svg_exporter,        &trace_exporter,
    &llvm_exporter,   &hearth_exporter,     NULL,
};
