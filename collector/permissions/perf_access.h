/* perf_event_open, the settings that restrict it, and what to tell a user who is denied. */
#pragma once

#include "collector/permissions/privileges.h"
#include "core/base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* These make the system call, with close-on-exec. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);
int perf_open_in_group(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd,
                       unsigned long flags);
/* Returns 0 if the event can be opened, or else the errno. */
int perf_probe(const struct perf_event_attr *attr, pid_t pid, int cpu);
bool is_denial(int code);

enum access_level { ACCESS_OWN_TASKS, ACCESS_KERNEL, ACCESS_WHOLE_CPUS };
/* Returns 0 if this user has that level of access, or else the errno. */
int probe_access(enum access_level level);
/* Returns true if this user may open any tracepoint and see its fields. */
bool may_trace(void);

/* Returns the number in /proc/sys/kernel/NAME, or `absent`. */
long kernel_setting(const char *name, long absent);
long paranoid_level(void);

/* Returns how this user can get the access that this paranoid level allows to everyone. */
struct remedy remedy_for_level(int level);
/* The same for sampling the kernel and whole CPUs. The text is short if sudo is enough. */
struct remedy remedy_for_full_rights(void);
/* The same for seeing the addresses in /proc/kallsyms. */
struct remedy remedy_for_kernel_names(void);
/* Returns the advice that explain_no_access includes. */
struct remedy remedy_for_no_access(int code);
/* Returns true if a seccomp filter made perf_event_open fail with `code`. */
bool is_filtered_out(int code);

/* Each sets the error to the cause and the fix for a call that failed with `code`, and returns
 * false. */
bool explain_no_access(int code, struct error *err); /* to any event, even on hearth itself */
bool explain_no_cpu_access(int code, struct error *err);
bool explain_no_task_access(int code, const char *kind, uint32_t id, struct error *err);
bool explain_no_ring(int code, struct error *err);
/* The same for an error whose text already names what was denied, and which `level` would allow. */
bool explain_level(int level, struct error *err);
