/* .NET. Its JIT code unwinds by the default rules, so there is only advice. */
#include "collector/runtimes/runtime.h"

static void advise(const struct runtime_process *process, enum jit_coverage coverage,
                   struct builder *builder)
{
    (void)process;
    if (coverage == JIT_NO_FILE)
        builder_notice(builder, "jit", ".NET wrote no names for its methods.",
                       "Start it with DOTNET_PerfMapEnabled=1 in its environment.");
}

const struct runtime dotnet_runtime = {
    .info = &dotnet_info,
    .pe_advice = "For .NET, set DOTNET_PerfMapEnabled=1 and DOTNET_ReadyToRun=0 in the program's "
                 "environment.",
    .advise = advise,
};
