/* What a server does for its store in the background. It sweeps loose objects, and has the other
 * replicas accept its owner's token for as long as it runs. */
#pragma once

#include "server/store/store.h"

struct upkeep;

/* The token may be NULL. It and the store must outlive the upkeep. Start it after blocking signals.
 * Returns NULL on failure. */
struct upkeep *upkeep_start(struct store *store, const char *owner_token, struct error *err);
void upkeep_stop(struct upkeep *upkeep); /* accepts NULL */
