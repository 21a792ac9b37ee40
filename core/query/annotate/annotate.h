/* A function's annotation as JSON. docs/api.md describes the reply. */
#pragma once

#include "core/query/views.h"

view_answer annotate_answer;
