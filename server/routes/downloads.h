/* Bounds what replies hold while they wait for their clients, in temporary files or in memory. */
#pragma once

#include "server/routes/exchange.h"

/* A sink's `may_deliver`: takes room for that much more of the exchange's reply. */
bool download_grow(void *exchange, size_t size);
void download_release(struct exchange *exchange);
/* Replaces a reply that lacked room with the refusal. */
void download_refuse(struct exchange *exchange);
