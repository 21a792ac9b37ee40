/* perf_event_open itself, the settings that limit it, and what to tell a user who meets one. */
#pragma once

#include "core/base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* The system call, with close-on-exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/* The number in /proc/sys/kernel/NAME, or `absent`. */
long kernel_setting(const char *name, long absent);

/* Each gives false, with the cause and the fix for a call that failed with `code`. */
bool explain_no_access(int code, struct error *err); /* to any event, even on hearth itself */
bool explain_no_cpu_access(int code, struct error *err);
bool explain_no_task_access(int code, const char *kind, uint32_t id, struct error *err);
bool explain_refused_event(int code, const char *name, struct error *err);
bool explain_no_ring(int code, struct error *err);
