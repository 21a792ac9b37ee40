/* Activity over time: of all the selected samples, and of one page of tracks. */
#pragma once

#include "core/query/answer.h"

view_answer timeline_answer;
