/* Runs the first page's slow queries on a thread while the browser is still loading the page, so
 * that the memo has their results. */
#pragma once

#include "server/profiles/catalogue.h"

struct warm_up;

/* Returns NULL if it cannot start, which only makes the first page slower. */
struct warm_up *warm_up_start(struct catalogue *catalogue, struct short_id id);
void warm_up_finish(struct warm_up *warm_up); /* waits for it; accepts NULL */
