/* The `heatmap` view: time folded into columns, such as seconds across and fractions of a second
 * down. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn heatmap_reply;
