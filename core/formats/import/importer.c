#include "core/formats/import/importer.h"

const struct importer *const importers[] = {
    &hearth_importer,
    NULL,
};
