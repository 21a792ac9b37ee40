/* What a selection holds, and what each of its transforms left. docs/api.md describes the reply. */
#pragma once

#include "core/query/answer.h"

view_answer selection_answer;
