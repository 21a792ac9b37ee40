/* Names the formats that hearth does not read, so that such a file is neither misread nor called
 * damaged. Both take the first bytes of a file. The text completes "FILE: ". */
#pragma once

#include "core/base/error.h"

/* Describes a format that an importer might mistake for its own, so call it before the importers.
 * Returns NULL if there is no clear sign of one. */
const char *describe_lookalike(const void *bytes, size_t size);
/* For a file that no importer recognises. Returns false. */
bool explain_unknown_format(const void *bytes, size_t size, struct error *err);
