/* One function's direct callers and callees. docs/api.md describes the parameters and the reply. */
#pragma once

#include "core/query/answer.h"

view_answer callers_answer;
