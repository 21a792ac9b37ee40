#include "cli/agent/complaint.h"

#include "core/base/io.h"

static const int64_t reminder_ns = 600 * NS_PER_SECOND;

bool complaint_is_due(struct complaint *complaint, long cause)
{
    int64_t now = monotonic_ns();
    if (complaint->said_at && complaint->cause == cause && now - complaint->said_at < reminder_ns)
        return false;
    *complaint = (struct complaint){ now, cause };
    return true;
}

bool complaint_end(struct complaint *complaint)
{
    bool had_failure = complaint->said_at != 0;
    *complaint = (struct complaint){ 0 };
    return had_failure;
}
