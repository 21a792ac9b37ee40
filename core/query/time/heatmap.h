/* Time folded into columns, as seconds against fractions of a second. */
#pragma once

#include "core/query/views.h"

view_answer heatmap_answer;
