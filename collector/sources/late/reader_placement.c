#include "collector/sources/late/reader_placement.h"

#include "collector/sources/priority.h"
#include "core/base/io.h"

#include <string.h>
#include <sys/utsname.h>

enum {
    /* A late read outweighs this many good ones, so about 3% of them are tolerated. */
    LATE_WEIGHT = 32,
    MAX_LATENESS = 2 * LATE_WEIGHT,
    /* A program's start is full of short calls. */
    FIRST_PIN_NS = 100 * NS_PER_MS,
    PIN_NS = NS_PER_SECOND,
};

/* From Linux 6.6 to 6.11, a thread that wakes must wait until the running one's time slice ends. */
static bool waking_preempts(void)
{
    struct utsname system = { 0 };
    uname(&system);
    return strverscmp(system.release, "6.6") < 0 || strverscmp(system.release, "6.12") >= 0;
}

static void pin(struct reader_placement *placement, int64_t until)
{
    placement->lateness = 0;
    placement->pinned_until = until;
    placement->is_pinned =
        placement->can_pin && sched_setaffinity(0, sizeof placement->own, &placement->own) == 0;
}

void placement_begin(struct reader_placement *placement, uint32_t cpu, int64_t now)
{
    bool is_realtime = priority_try_realtime();
    *placement = (struct reader_placement){ 0 };
    placement->can_pin =
        (is_realtime || waking_preempts()) && cpu < CPU_SETSIZE &&
        sched_getaffinity(0, sizeof placement->allowed, &placement->allowed) == 0 &&
        CPU_ISSET(cpu, &placement->allowed);
    if (placement->can_pin)
        CPU_SET(cpu, &placement->own);
    pin(placement, now + FIRST_PIN_NS);
}

void placement_note_read(struct reader_placement *placement, bool was_in_time, int64_t now)
{
    if (placement->is_pinned)
        return;
    if (was_in_time) {
        placement->lateness -= placement->lateness > 0;
    } else {
        placement->lateness += LATE_WEIGHT;
        if (placement->lateness > MAX_LATENESS)
            pin(placement, now + PIN_NS);
    }
}

void placement_unpin_if_due(struct reader_placement *placement, int64_t now)
{
    if (placement->is_pinned && now > placement->pinned_until)
        placement->is_pinned =
            sched_setaffinity(0, sizeof placement->allowed, &placement->allowed) != 0;
}
