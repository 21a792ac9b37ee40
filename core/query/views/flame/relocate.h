/* The `relocate` view finds a frame again after the transforms have changed. Its hash cannot do
 * that, because a hash depends on the whole path. Its samples can. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn relocate_reply;
