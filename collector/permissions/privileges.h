/* The privileges of this process, and advice on getting more. The advice differs for an ordinary
 * user, for root with dropped capabilities, and inside a user namespace, where no capability
 * counts. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

struct remedy {
    char text[384];    /* an imperative clause, as in "run hearth with sudo" */
    char command[160]; /* a shell command that applies it, or "" */
};

/* Returns true if the process has the capability for the whole machine. */
bool has_capability(int capability);
/* Returns CAP_PERFMON, or CAP_SYS_ADMIN before Linux 5.8. */
int perf_capability(void);
/* Returns true if this is not root, and sudo would provide the capability. */
bool sudo_grants(int capability);
bool has_seccomp_filter(void);
bool has_own_pid_namespace(void);
bool is_in_user_namespace(void);
bool is_in_container(void);

/* For CAP_PERFMON, CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_OVERRIDE, CAP_SYSLOG or CAP_IPC_LOCK. */
struct remedy remedy_for_capability(int capability);
/* The assignments are in sysctl's syntax. */
struct remedy remedy_for_sysctl(const char *assignments);
/* Returns the first, with the second as an alternative in its text. */
struct remedy remedy_either(struct remedy first, struct remedy second);
/* For a system call that a seccomp filter blocks, and that Docker's default filter allows with the
 * capability. */
struct remedy remedy_for_seccomp(const char *call, int capability);
