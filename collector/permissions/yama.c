#include "collector/permissions/yama.h"

#include "collector/permissions/perf_access.h"

#include <unistd.h>

int yama_scope(void)
{
    return (int)kernel_setting("yama/ptrace_scope", 0);
}

struct remedy remedy_for_yama(int scope)
{
    if (scope >= YAMA_NOBODY)
        return (struct remedy){ "boot with a lower kernel.yama.ptrace_scope, since 3 cannot be "
                                "lowered while the kernel runs" };
    struct remedy capability = remedy_for_capability(CAP_SYS_PTRACE);
    /* Changing this setting takes the same capability. */
    if (geteuid() == 0 && !is_in_container() && !is_in_user_namespace())
        return capability;
    return remedy_either(capability, remedy_for_sysctl("kernel.yama.ptrace_scope=0"));
}
