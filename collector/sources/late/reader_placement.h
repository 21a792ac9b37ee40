/* Decides where the thread that reads one CPU's chains runs.
 *
 * On another CPU it costs the program nothing, but the sampled thread runs on meanwhile. That is
 * too late for one that soon blocks, or that calls and returns faster than a chain can be read. On
 * the same CPU it takes the thread's place for the length of the read, which finds the chain as it
 * was at the sample. So it moves there for a while whenever reads come too late. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct reader_placement {
    cpu_set_t allowed, own;
    bool can_pin, is_pinned;
    int64_t pinned_until;
    uint32_t lateness;
};

/* Call these on the reading thread. */
void placement_begin(struct reader_placement *placement, uint32_t cpu, int64_t now);
void placement_note_read(struct reader_placement *placement, bool was_in_time, int64_t now);
void placement_unpin_if_due(struct reader_placement *placement, int64_t now);
