/* Opens the Firefox Profiler's formats. samply and Firefox save native frames as addresses, which
 * this names from the binaries on this machine that have the same build IDs. */
#pragma once

#include "core/formats/import/importer.h"

/* Its context is the search paths. Without one it opens no other file. */
extern const struct importer firefox_input;
