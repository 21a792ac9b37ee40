/* Deletes profiles once they are old, on a thread of its own. */
#pragma once

#include "server/profiles/catalogue.h"

#define KEEP_LABEL "keep" /* spares a profile, whatever its value */

struct retention;

/* The catalogue must outlive it. NULL on failure. */
struct retention *retention_start(struct catalogue *catalogue, int64_t kept_seconds,
                                  struct error *err);
void retention_stop(struct retention *retention); /* accepts NULL */
