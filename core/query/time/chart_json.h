/* Prints a flame chart's boxes as flat arrays, with only the functions and modules they show. */
#pragma once

#include "core/query/time/chart_boxes.h"

/* The members `nodes`, `functions` and `modules`. `matching` is by function, or NULL. False when
 * memory runs out. */
bool chart_write_tables(const struct chart *chart, const bool *matching, struct json_writer *json)
    MUST_CHECK;
