/* Corrects the sample counts that earlier releases stored. That means reading each of their files
 * once, so it happens on a thread of its own, and goes on after a restart. */
#pragma once

#include "server/profiles/catalogue.h"

struct recount;

/* Waits a moment for the thread, so that only a large store ever lists an old count. The catalogue
 * must outlive it. Returns NULL on failure. */
struct recount *recount_start(struct catalogue *catalogue, struct error *err);
void recount_stop(struct recount *recount); /* accepts NULL */
