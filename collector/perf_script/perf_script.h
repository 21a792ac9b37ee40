/* The text that `perf script` prints. It is read here, and not in core, so that its symbols become
 * the same names as those of a recording. */
#pragma once

#include "core/formats/import/importer.h"

extern const struct importer perf_script_importer;

/* Comments in which `hearth script` says what perf's layout cannot. The first is followed by
 * "EVENT : UNIT", and the second by what an entry is if not one sample, such as "line". */
#define PERF_SCRIPT_UNIT_LABEL "# unit of "
#define PERF_SCRIPT_ENTRY_LABEL "# each entry is one : "

/* The unit of an event's periods where no comment states one. */
const char *perf_script_implied_unit(const char *event);
