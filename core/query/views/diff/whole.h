/* The verdict on the two sides as wholes: the weight of the event, and what was measured for each
 * run. */
#pragma once

#include "core/query/views/diff/comparison.h"

enum whole_measure { WHOLE_WALL_TIME, WHOLE_CPU_TIME, WHOLE_PEAK_RSS, WHOLE_EVENT, WHOLE_MEASURES };

struct whole_change {
    bool is_known;
    bool is_judged; /* it counts towards the verdict */
    bool has_margins;
    struct change change;  /* for one run; `noise` is half of its confidence interval */
    double margins[SIDES]; /* half of the confidence interval of each side's mean */
};

struct whole {
    struct whole_change measures[WHOLE_MEASURES];
    /* The judged measure that decides the verdict, or NULL if shares are compared. It is one that
     * grew if any did, or else one that shrank, or else the most precise. */
    const struct whole_change *decisive;
};

/* The result must not be moved. */
void whole_judge(struct whole *whole, const struct comparison *comparison);

/* Returns words such as "CPU time". */
const char *whole_measure_title(enum whole_measure measure, const struct comparison *comparison);
const char *whole_measure_unit(enum whole_measure measure, const struct comparison *comparison);

/* Writes the members `verdict`, `decided_by` and `whole`. */
void whole_write_members(const struct whole *whole, const struct comparison *comparison,
                         struct json_writer *json);
