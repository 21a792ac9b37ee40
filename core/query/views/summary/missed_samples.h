/* Quality checks for samples that were lost, throttled or never taken. */
#pragma once

#include "core/query/views/summary/assessment.h"

void assess_lost(struct assessment *a);
void assess_throttled(struct assessment *a);
void assess_unsampled(struct assessment *a);
