/* perf_event_open itself, the settings that limit it, and what to tell a user who meets one. */
#pragma once

#include "collector/events/rights.h"
#include "core/base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* The system call, with close-on-exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);
int perf_open_in_group(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
                       unsigned long flags);
/* 0, or the errno of opening the event. */
int perf_probe(const struct perf_event_attr *attr, pid_t pid, int cpu);
bool is_denial(int code);

enum access_level { ACCESS_OWN_TASKS, ACCESS_KERNEL, ACCESS_WHOLE_CPUS };
/* 0, or the errno with which the kernel keeps this user from that. */
int probe_access(enum access_level level);
/* Whether this user may open any tracepoint and see its fields. */
bool may_trace(void);

/* The number in /proc/sys/kernel/NAME, or `absent`. */
long kernel_setting(const char *name, long absent);
long paranoid_level(void);

/* How this user can get what that paranoid level allows to everyone. */
struct remedy remedy_for_level(int level);
/* How this user can get to sample the kernel and whole CPUs, in few words where sudo does that. */
struct remedy remedy_for_full_rights(void);
/* How this user can get /proc/kallsyms to show its addresses. */
struct remedy remedy_for_kernel_names(void);
/* The remedy that explain_no_access names. */
struct remedy remedy_for_no_access(int code);
/* Whether a seccomp filter is what refused perf_event_open with `code`. */
bool is_filtered_out(int code);

/* Each gives false, with the cause and the fix for a call that failed with `code`. */
bool explain_no_access(int code, struct error *err); /* to any event, even on hearth itself */
bool explain_no_cpu_access(int code, struct error *err);
bool explain_no_task_access(int code, const char *kind, uint32_t id, struct error *err);
bool explain_no_ring(int code, struct error *err);
/* The same for an error whose text names a thing that was denied, and that `level` would allow. */
bool explain_level(int level, struct error *err);
