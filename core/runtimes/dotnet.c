/* .NET, and the names in its perf map. */
#include "core/runtimes/runtime_info.h"

#include <string.h>

/* Parses "RESULT [ASSEMBLY] CLASS::METHOD(PARAMETERS)[TIER]". */
static bool parse_jit_name(struct jit_name *out, const char *text)
{
    const char *method = strstr(text, "::"), *close = strrchr(text, ')');
    const char *space = method ? memrchr(text, ' ', (size_t)(method - text)) : NULL;
    if (!space || space == text || space[-1] != ']' || !close || close < method ||
        (close[1] && close[1] != '['))
        return false;
    buffer_add(&out->identity, text, (size_t)(close + 1 - text));
    buffer_add(&out->name, space + 1, (size_t)(method + strcspn(method, "(") - space - 1));
    return true;
}

const struct runtime_info dotnet_info = {
    .name = ".NET",
    .file_stems = { "libcoreclr" },
    .jit_module = "dotnet-jit",
    .parse_jit_name = parse_jit_name,
    .for_names = { "PerfMapEnabled=1",
                   "Start .NET with DOTNET_PerfMapEnabled=1 in its environment." },
    .own_heap = ".NET has a heap of its own, so --heap sees native memory and not managed objects.",
    .own_heap_advice = "Use dotnet-gcdump for those.",
};
