/* The lines of `sched timehist`: turns, each at its end, and wake-ups. */
#pragma once

#include "cli/sched/commands.h"
#include "core/query/tree/interpreter_frames.h"

/* Set the first group of fields, and zero the rest. */
struct history {
    const struct profile *profile;
    const struct selection *selection;
    bool shows_wakeups, shows_state;
    uint64_t max_stack; /* 0 for no call chains */
    bool shows_interpreter;

    VEC(struct time_slice) slices;
    VEC(struct wakeup) wakeups;
    struct shown_stacks shown;
};

bool history_gather(struct history *history, struct error *err) MUST_CHECK;
void history_print(const struct history *history);
/* Adds the members `slices` and, if they are shown, `wakeups`. */
void history_write_members(const struct history *history, struct json_writer *json);
void history_free(struct history *history);
