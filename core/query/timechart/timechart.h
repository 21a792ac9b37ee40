/* The timechart's reply: a page of lanes in a window of time. docs/timechart.md has its form. */
#pragma once

#include "core/query/answer.h"

/* No reply is as large, whatever the profile and the parameters. */
enum { TIMECHART_MOST_BYTES = 500000 };

view_answer timechart_answer;
