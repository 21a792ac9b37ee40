/* One thread's stacks in the order of time. */
#pragma once

#include "core/query/answer.h"

view_answer chart_answer;
