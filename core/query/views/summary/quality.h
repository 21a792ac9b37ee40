/* Data quality: how much of a profile was lost, throttled, truncated, unnamed or never sampled.
 * Each finding has a description and a remedy.
 *
 * A share of weight refers to the first event that has samples, or to the waits if their share is
 * larger. A share of CPU time refers to the first clock or cycles event. */
#pragma once

#include "core/base/error.h"
#include "core/query/views/summary/assessment.h"

/* Runs every check. */
bool quality_assess(struct quality *quality, const struct profile *profile, struct error *err)
    MUST_CHECK;
void quality_free(struct quality *quality);
