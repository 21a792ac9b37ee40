/* One thread's stacks in the order of time. */
#pragma once

#include "core/query/views.h"

view_answer chart_answer;
