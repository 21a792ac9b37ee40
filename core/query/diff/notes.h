/* What a reader should know about two sides before trusting their changes. */
#pragma once

#include "core/query/diff/changes.h"

/* False when memory runs out. */
bool changes_add_notes(struct changes *changes) MUST_CHECK;
