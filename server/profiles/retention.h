/* Deletes profiles once they are old, on a thread of its own and one replica at a time. */
#pragma once

#include "server/profiles/catalogue.h"

#define KEEP_LABEL "keep" /* exempts a profile, whatever its value */

/* Returns when the profile will be deleted, in Unix seconds, or 0 for never. It is always 0 if
 * `kept_seconds` is 0. */
int64_t retention_deadline(const struct entry *entry, int64_t kept_seconds);

struct retention;

/* The catalogue must outlive it. Returns NULL on failure. */
struct retention *retention_start(struct catalogue *catalogue, int64_t kept_seconds,
                                  struct error *err);
void retention_stop(struct retention *retention); /* accepts NULL */
