/* The `chart` view: a flame chart, which is one thread's stacks in time order. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn chart_reply;
