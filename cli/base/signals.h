/* The signals that end or pause a recording. They are blocked in every thread and taken when asked
 * for. */
#pragma once

#include "core/base/macros.h"

#include <signal.h>

struct signals {
    sigset_t watched, original_mask;
};

struct interruption {
    int number;           /* 0 if there was none */
    bool from_terminal;   /* as Ctrl-C is, so the command got it too */
    bool pauses, resumes; /* SIGUSR1 and SIGUSR2, which end nothing and leave the number 0 */
};

void signals_block(struct signals *signals);
/* Also drops the ones that have come but were not taken. */
void signals_restore(const struct signals *signals);
/* Returns early, with no interruption, when a child ends. */
struct interruption signals_wait(const struct signals *signals, int64_t timeout_ns);

/* Turns a full disk, a closed pipe and a truncated mapped file into errors instead of fatal
 * signals. Call it after forking the command, which must not inherit that. */
void signals_survive_io_faults(void);
