/* The `timeline` view: activity over time, for all selected samples and for one page of tracks. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn timeline_reply;
