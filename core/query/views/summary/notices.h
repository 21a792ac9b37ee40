/* Notices: warnings about a profile that, unlike findings, have no share. */
#pragma once

#include "core/query/select/selection.h"
#include "core/query/views/summary/assessment.h"

/* These return false if memory runs out. */
bool gather_notices(const struct assessment *a) MUST_CHECK;
bool notice_rough_weights(const struct assessment *a, const struct event *event,
                          struct amount total) MUST_CHECK;

/* Describes a damaged or unfinished file, and what to do. Returns false if the file is complete. */
bool describe_ending(const struct profile *profile, struct finding *finding);
