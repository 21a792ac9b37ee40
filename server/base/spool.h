/* Room for what may be larger than memory. */
#pragma once

#include "core/base/error.h"

/* A nameless file in $TMPDIR, or else in memory; -1 on failure. */
int spool_open(struct error *err);
