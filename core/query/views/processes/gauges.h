/* A gauge over time, such as RSS, for the selected processes together. */
#pragma once

#include "core/query/views/reply/reply.h"

view_fn gauges_reply;
