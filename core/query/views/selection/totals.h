/* The `selection` view: the total of a selection, and what is left after each of its transforms. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn selection_reply;
