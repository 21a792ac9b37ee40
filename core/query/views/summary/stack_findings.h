/* Quality checks for truncated stacks and unnamed functions, with advice for each cause. */
#pragma once

#include "core/query/views/summary/assessment.h"

void assess_truncated(struct assessment *a);
void assess_unnamed(struct assessment *a);

/* Returns the JSON key of a reason, which must be less than TRUNCATION_REASONS. */
const char *truncation_key(uint32_t reason);
/* Adds findings only to a profile with script functions. */
void assess_scripts(struct assessment *a);
