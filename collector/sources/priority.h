/* Keeps hearth's own threads running when the target has far more busy threads than CPUs. Each call
 * affects only the calling thread, and does as much as the user is allowed to. */
#pragma once

#include <stdbool.h>

/* For a thread that runs briefly and must not wait long. Its share of the CPU stays the same. */
void priority_wake_promptly(void);
/* Asks for a share of the CPU as large as that of about 90 ordinary threads. */
void priority_raise(void);
/* For a thread that mostly sleeps. Returns true if it got the lowest real-time priority, so that no
 * ordinary thread can keep it waiting. Otherwise it applies both of the above. */
bool priority_try_realtime(void);
