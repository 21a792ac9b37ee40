/* The spans of --wall as the Firefox Profiler's samples. There a sample lasts until the next, and a
 * selected range holds the whole weight of each that begins in it. So a long span is cut into
 * pieces, and a sample with no stack and no weight ends a span that nothing follows. */
#pragma once

#include "core/formats/export/export.h"

/* Writes the members of a thread's `samples`. False when memory runs out. */
bool firefox_write_spans(const struct export_job *job, const struct call_group *group,
                         struct json_writer *json) MUST_CHECK;
/* Adds at least the size of all threads' samples, but for the one that ends each thread. */
void firefox_measure_spans(const struct call_tree *tree, struct size_by_time *size);
