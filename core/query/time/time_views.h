/* The views that have time as an axis. */
#pragma once

#include "core/query/views.h"

extern const struct view time_views[]; /* a NULL name ends it */
