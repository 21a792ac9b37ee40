#include "core/formats/export/exporter.h"

const struct exporter *const exporters[] = {
    &folded_exporter,
    &speedscope_exporter,
    &firefox_exporter,
    NULL,
};
