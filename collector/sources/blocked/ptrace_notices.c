#include "collector/sources/blocked/ptrace_notices.h"

#include "collector/permissions/perf_access.h"

#include <ctype.h>
#include <stdio.h>

static void add_notice(struct builder *builder, const char *cause, const char *first_choice,
                       struct remedy remedy)
{
    char text[256], advice[sizeof remedy.text + 128];
    snprintf(text, sizeof text, "Some waits have exact times but no stacks, because %s.", cause);
    snprintf(advice, sizeof advice, "%s%s.", first_choice, remedy.text);
    advice[0] = (char)toupper(advice[0]);
    builder_notice(builder, "blocked-stacks-denied", text, advice);
}

static void notice_not_traceable(struct builder *builder, int scope)
{
    bool may_ptrace = has_capability(CAP_SYS_PTRACE);
    bool samples_switches = probe_access(ACCESS_KERNEL) == 0;
    if (scope >= YAMA_NOBODY)
        add_notice(builder,
                   "Yama forbids reading any other process (kernel.yama.ptrace_scope is 3)",
                   samples_switches ? "a wait that begins during the recording has its stack, so "
                                      "start the program under hearth, or "
                                    : "to get the stack of each wait that begins during the "
                                      "recording, ",
                   samples_switches ? remedy_for_yama(scope) : remedy_for_level(1));
    else if (may_ptrace)
        add_notice(builder, "a security policy (SELinux or AppArmor) forbids reading the process",
                   "", (struct remedy){ "allow hearth to ptrace it in that policy" });
    else if (scope == YAMA_DESCENDANTS)
        add_notice(
            builder,
            "Yama lets hearth read only its own descendants (kernel.yama.ptrace_scope is 1)",
            "start the program in the foreground with `hearth record --wall -- COMMAND`, or ",
            remedy_for_yama(scope));
    else if (scope == YAMA_CAPABILITY)
        add_notice(builder,
                   "Yama requires CAP_SYS_PTRACE to read another process "
                   "(kernel.yama.ptrace_scope is 2)",
                   "", remedy_for_yama(scope));
    else
        add_notice(builder,
                   "the kernel does not let hearth read the process: it has privileges that hearth "
                   "lacks, or a security module forbids ptrace",
                   "", remedy_for_capability(CAP_SYS_PTRACE));
}

void add_ptrace_notice(struct builder *builder, enum read_result denial, int yama_scope)
{
    if (denial == READ_NOT_TRACEABLE)
        notice_not_traceable(builder, yama_scope);
    else if (denial == READ_NOT_OURS)
        add_notice(
            builder,
            "their process belongs to another user, or is not dumpable, as after a change of user "
            "or prctl(PR_SET_DUMPABLE, 0)",
            "",
            remedy_for_capability(has_capability(CAP_SYS_PTRACE) ? CAP_DAC_OVERRIDE
                                                                 : CAP_SYS_PTRACE));
    else if (denial == READ_CALL_FILTERED)
        add_notice(builder,
                   "the system call process_vm_readv is blocked, probably by a seccomp filter", "",
                   remedy_for_seccomp("process_vm_readv", CAP_SYS_PTRACE));
}
