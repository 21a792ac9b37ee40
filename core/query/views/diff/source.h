/* The view `diff-source`: one function's source, with the samples of both sides on each line. */
#pragma once

#include "core/query/views/diff/comparison.h"
#include "core/query/views/reply/reply.h"

comparison_view_fn diff_source_reply;
/* The same for two parts of one profile. */
view_fn diff_source_reply_within;
