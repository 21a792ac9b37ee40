/* Time folded into columns, as seconds against fractions of a second. */
#pragma once

#include "core/query/answer.h"

view_answer heatmap_answer;
