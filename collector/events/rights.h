/* The rights of this process, and how its user can get more. That differs for an ordinary user, for
 * root whose capabilities were dropped, and inside a user namespace, where none counts. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

struct remedy {
    char text[384];    /* an imperative clause, as in "run hearth with sudo" */
    char command[160]; /* a shell command that applies it, or "" */
};

/* Whether the kernel honours the capability for the machine as a whole. */
bool has_capability(int capability);
/* CAP_PERFMON, or CAP_SYS_ADMIN before Linux 5.8. */
int perf_capability(void);
/* Whether this is not root, and sudo would bring the capability. */
bool sudo_grants(int capability);
bool has_seccomp_filter(void);
bool has_own_pid_namespace(void);
bool is_in_user_namespace(void);
bool is_in_container(void);

/* For CAP_PERFMON, CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_OVERRIDE, CAP_SYSLOG or CAP_IPC_LOCK. */
struct remedy remedy_for_capability(int capability);
/* Takes assignments as sysctl does. */
struct remedy remedy_for_sysctl(const char *assignments);
/* The first, with the second as an alternative in its text. */
struct remedy remedy_either(struct remedy first, struct remedy second);
/* For a system call that a filter refuses, and that Docker's allows to holders of the capability.
 */
struct remedy remedy_for_seccomp(const char *call, int capability);
