/* Reads perf.data, in file and pipe mode. docs/reference/perf.md says what is read and trusted. */
#pragma once

#include "core/formats/import/importer.h"

/* Its context is a `const struct search_paths *`. If that is NULL it opens no file that the
 * recording names, so addresses are not symbolized and stack copies are not unwound. */
extern const struct importer perf_data_importer;
