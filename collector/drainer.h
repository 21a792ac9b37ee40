/* The threads that move records from the rings to the backlog. One is enough unless the scheduler
 * keeps it waiting, as it does among hundreds of busy threads when hearth may not raise its
 * priority. Standby threads start when that happens or is likely, and whichever gets a CPU first
 * drains. */
#pragma once

#include "collector/events/sampler.h"

struct drainer;

/* Until the drainer stops, it alone reads the sampler's rings and adds to the backlog. NULL on
 * failure. */
struct drainer *drainer_start(struct sampler *sampler, struct backlog *backlog, struct error *err);
/* Waits for its threads, and frees it. */
void drainer_stop(struct drainer *drainer);
