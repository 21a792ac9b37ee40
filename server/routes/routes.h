/* The route table: which handler answers a request, and what it takes to be let through. */
#pragma once

#include "server/routes/exchange.h"

/* Decides from the request line and headers alone, before any body is read. Gives false, with the
 * refusal as the reply, unless the request has a route and the right to it. */
bool route_admit(struct exchange *exchange);
bool route_takes_params(const struct exchange *exchange); /* once it is admitted */
/* Makes the reply to a request that was admitted. */
void route_answer(struct exchange *exchange);
