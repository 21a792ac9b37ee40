/* The `tree` view: the branches of a flamegraph as rows, heaviest first. Only the rows that the
 * user has opened are expanded. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn outline_reply;
