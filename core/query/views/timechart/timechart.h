/* The `timechart` view: a page of tracks in a window of time. */
#pragma once

#include "core/query/views/reply/reply.h"

/* Every reply is smaller than this, for any profile and parameters. */
enum { TIMECHART_MAX_BYTES = 500000 };

view_fn timechart_reply;
