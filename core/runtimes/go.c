/* Go. Its runtime is linked into each program, so it has no file or JIT code of its own. */
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <string.h>

static bool switches_stacks(const char *function, const char **advice)
{
    if (!after_prefix(function, "runtime."))
        return false;
    *advice = NULL;
    if (strcmp(function, "runtime.asmcgocall") == 0)
        *advice = "Go's frames are found only through C code that keeps frame pointers. Build "
                  "with CGO_CFLAGS='-O2 -g -fno-omit-frame-pointer', and the C libraries that it "
                  "calls likewise.";
    return true;
}

static bool is_snapshot(const char *event)
{
    return starts_with(event, "goroutine/") || starts_with(event, "goroutines/") ||
           starts_with(event, "threadcreate/");
}

const struct runtime_info go_info = {
    .name = "Go",
    /* In its symbols, .clone and .part are names of methods and not a compiler's suffixes. */
    .plain_symbols_section = ".note.go.buildid",
    .is_snapshot = is_snapshot,
    .switches_stacks = switches_stacks,
    .own_heap = "Go has an allocator of its own, so --heap sees none of its objects, and at most "
                "what C code allocates.",
    .own_heap_advice = "Write a heap profile with runtime/pprof; hearth opens that file.",
};
