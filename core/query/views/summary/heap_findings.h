/* What the summary says about a recording with --heap. */
#pragma once

#include "core/query/views/summary/assessment.h"

/* Adds a notice if much of some process's memory is not in its heap. Returns false if memory runs
 * out. */
bool notice_unexplained_rss(const struct assessment *a) MUST_CHECK;
