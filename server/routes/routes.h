/* The route table: the handler for each request, and the permission that it needs. */
#pragma once

#include "server/routes/exchange.h"

/* Decides from the request line and headers alone, before any body is read. Returns false, and sets
 * an error reply, unless the request has a route and permission to use it. */
bool route_admit(struct exchange *exchange);
bool route_takes_params(const struct exchange *exchange); /* once it is admitted */
/* Chooses the work queue from the size of the request's profiles, without loading them. It consumes
 * no parameter. */
enum work_queue route_queue(struct exchange *exchange);
/* Makes the reply to a request that was admitted. */
void route_reply(struct exchange *exchange);
