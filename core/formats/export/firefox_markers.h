/* Thread states and wake-ups as the Firefox Profiler's markers. */
#pragma once

#include "core/formats/export/export.h"

/* The member `markerSchema` of `meta`. */
void firefox_write_marker_schema(const struct export_job *job, struct json_writer *json);
/* The member `markers` of a thread. */
void firefox_write_markers(const struct export_job *job, size_t group, uint32_t first_label,
                           struct json_writer *json);
/* Adds at least its size. */
void firefox_measure_markers(const struct export_job *job, size_t group, struct size_by_time *size);
