/* The `callers` view: one function's direct callers and callees. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn callers_reply;
