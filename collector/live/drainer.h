/* The drain thread, which moves records from the sources to the backlog. One thread is enough
 * unless the scheduler keeps it waiting, as it does among hundreds of busy threads when hearth may
 * not raise its priority. Standby threads start when that happens or is likely, and whichever gets
 * a CPU first does the draining. */
#pragma once

#include "collector/sources/source.h"

struct drainer;

/* Until the drainer stops, nothing else may add to the backlog. Returns NULL on failure. */
struct drainer *drainer_start(const source_vec *sources, struct recording *recording,
                              struct error *err);
/* Waits for the drainer's threads, and frees it. */
void drainer_stop(struct drainer *drainer);
