/* Says that something keeps failing, without filling the log. */
#pragma once

#include "core/base/macros.h"

/* Zero-initialised means that all is well. */
struct complaint {
    int64_t said_at;
    long cause;
};

/* Returns true for a first failure, for one with another cause, and every ten minutes. */
bool complaint_is_due(struct complaint *complaint, long cause);
/* Returns true if there was a failure since the last call. */
bool complaint_end(struct complaint *complaint);
