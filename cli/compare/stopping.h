/* Decides when a comparison has had enough runs. Each look at the data is another chance of a false
 * alarm, so looks get rarer, and an early one needs stronger evidence than the final report does,
 * as in the rule of Haybittle and Peto. */
#pragma once

#include "cli/diff/report.h"

enum { FIRST_LOOK = 6 }; /* in runs of each command */

static inline uint32_t next_look(uint32_t runs)
{
    return runs + runs / 3 + 1;
}

bool answer_is_clear(const struct changes *changes, const struct diff_report *report);
