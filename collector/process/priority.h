/* Keeps hearth's own threads running when the target has far more busy threads than CPUs. Each
 * call affects the calling thread alone, and does what it can without failing. */
#pragma once

#include <stdbool.h>

/* For a thread that runs briefly and must not wait long. It gets no larger share of the CPU. */
void priority_wake_promptly(void);
/* Where the user may, a share as large as that of about 90 ordinary threads. */
void priority_raise(void);
/* For a thread that mostly sleeps: the lowest real-time priority, or else both of the above. True
 * if it got the former, so that no ordinary thread can keep it waiting. */
bool priority_run_first(void);
