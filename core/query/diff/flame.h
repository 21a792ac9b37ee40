/* The differential flamegraph: the part of both sides' call paths that fits a screen, each with its
 * change. docs/api.md describes the parameters and the reply. */
#pragma once

#include "core/query/answer.h"
#include "core/query/diff/comparison.h"

comparison_answer diff_flame_answer;
/* The view `diff-flame`, for two parts of one profile. */
view_answer diff_flame_answer_within;
