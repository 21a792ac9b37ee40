/* The rows of the call tree view: the same branches as a flamegraph's, heaviest first, and only
 * those that the user has opened. docs/api.md describes the parameters and the reply. */
#pragma once

#include "core/query/answer.h"

view_answer outline_answer;
