/* The name that perf gives an event whose file has none for it. */
#pragma once

#include "collector/perf_data/tracing_data.h"

#include <linux/perf_event.h>

void add_attr_name(struct buffer *name, const struct perf_event_attr *attr,
                   const struct tracing_data *tracing);
