/* The differential flamegraph: the call paths of both sides that fit on a screen, each with its
 * change. */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/reply/reply.h"

comparison_view_fn diff_flame_reply;
/* The view `diff-flame`, for two parts of one profile. */
view_fn diff_flame_reply_within;
