/* The text that `perf script` prints. It is read here, and not in core, so that its symbols become
 * the same names as those of a recording. */
#pragma once

#include "core/formats/import/importer.h"

extern const struct importer perf_script_importer;
