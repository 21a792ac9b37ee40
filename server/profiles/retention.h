/* Deletes profiles once they are old, on a thread of its own. */
#pragma once

#include "server/profiles/catalogue.h"

#define KEEP_LABEL "keep" /* spares a profile, whatever its value */

/* When the profile is due to be deleted, in Unix seconds. It is 0 for never, as it is if
 * `kept_seconds` is 0. */
int64_t retention_deadline(const struct entry *entry, int64_t kept_seconds);

struct retention;

/* The catalogue must outlive it. NULL on failure. */
struct retention *retention_start(struct catalogue *catalogue, int64_t kept_seconds,
                                  struct error *err);
void retention_stop(struct retention *retention); /* accepts NULL */
