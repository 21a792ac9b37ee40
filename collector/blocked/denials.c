#include "collector/blocked/denials.h"

#include "core/base/io.h"

#define KIND "blocked-stacks-denied"
#define MISSING "Some waits have exact times but no stacks, because "

int yama_scope(void)
{
    SCOPED(buffer_free) struct buffer text = { 0 };
    return read_file(&text, "/proc/sys/kernel/yama/ptrace_scope")
               ? (int)strtol(buffer_text(&text), NULL, 10)
               : 0;
}

static void notice_not_traceable(struct builder *builder, int scope)
{
    enum { DESCENDANTS_ONLY = 1, ROOT_ONLY, NOBODY };
    if (scope == DESCENDANTS_ONLY)
        builder_notice(
            builder, KIND,
            MISSING "Yama lets hearth read only its own descendants "
                    "(kernel.yama.ptrace_scope is 1).",
            "Start the program in the foreground with `hearth record --wall -- "
            "COMMAND`, record as root, or run `sudo sysctl kernel.yama.ptrace_scope=0`.");
    else if (scope == ROOT_ONLY)
        builder_notice(builder, KIND,
                       MISSING "Yama lets only root read another process "
                               "(kernel.yama.ptrace_scope is 2).",
                       "Record as root, or run `sudo sysctl kernel.yama.ptrace_scope=0`.");
    else if (scope >= NOBODY)
        builder_notice(builder, KIND,
                       MISSING "Yama lets nobody read another process "
                               "(kernel.yama.ptrace_scope is 3).",
                       "Record as root, which gets the stack of every wait that begins during the "
                       "recording.");
    else
        builder_notice(builder, KIND,
                       MISSING "the kernel does not let hearth read the process: it has rights "
                               "that hearth lacks, or a security module forbids ptrace.",
                       geteuid() ? "Record as root; in a container, add the capability SYS_PTRACE."
                                 : "In a container, add the capability SYS_PTRACE. Waits that "
                                   "begin during the recording have their stacks without it.");
}

void notice_denial(struct builder *builder, enum probe_result denial, int yama_scope)
{
    if (denial == PROBE_NOT_TRACEABLE)
        notice_not_traceable(builder, yama_scope);
    else if (denial == PROBE_NOT_OURS)
        builder_notice(builder, KIND,
                       MISSING "their process is another user's, or is not dumpable, as after a "
                               "change of user or prctl(PR_SET_DUMPABLE, 0).",
                       "Record as root.");
    else if (denial == PROBE_CALL_FILTERED)
        builder_notice(builder, KIND,
                       MISSING "the system call process_vm_readv is refused, as by a seccomp "
                               "filter.",
                       "Allow it in the filter; for Docker, add --cap-add SYS_PTRACE.");
}
