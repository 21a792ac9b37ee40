/* How heavy a request is, told before any profile is loaded. */
#pragma once

#include "server/routes/exchange.h"

/* For a request that was admitted, and has its parameters. It takes none of them. */
enum work_lane lane_for_request(struct exchange *exchange);
