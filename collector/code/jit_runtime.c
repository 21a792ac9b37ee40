#include "collector/code/jit_runtime.h"

#include "collector/symbols/jit_names.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <string.h>

const struct runtime_traits runtimes[RUNTIME_COUNT] = {
    [RUNTIME_OTHER] = { "A JIT", "jit" },
    [RUNTIME_NODE] = { "Node", "node-jit", "NODE_OPTIONS",
                       "--perf-basic-prof --interpreted-frames-native-stack" },
    /* The first keeps a JDK that lacks one of the others from refusing to start. */
    [RUNTIME_JAVA] = { "Java", "java-jit", "JAVA_TOOL_OPTIONS",
                       "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
                       "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
    [RUNTIME_PYTHON] = { "Python", "python-jit", "PYTHONPERFSUPPORT", "1" },
};

static uint32_t number_between(const char *name, const char *prefix, const char *suffix)
{
    const char *digits = after_prefix(name, prefix);
    if (!digits || strcmp(digits + strspn(digits, "0123456789"), suffix) != 0)
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

uint32_t pid_of_perf_map(const char *name)
{
    return number_between(name, "perf-", ".map");
}

uint32_t pid_of_jitdump(const char *name)
{
    return number_between(name, "jit-", ".dump");
}

uint32_t pid_of_v8_log(const char *name)
{
    const char *isolate = after_prefix(name, "isolate-");
    return isolate ? number_between(isolate + strcspn(isolate, "-"), "-", "-v8.log") : 0;
}

enum runtime runtime_of_file(const char *path)
{
    enum { FIRST_PYTHON_WITH_TRAMPOLINES = 12 };
    const char *name = path_basename(path), *rest;
    if (after_prefix(name, "libjvm.so"))
        return RUNTIME_JAVA;
    name = (rest = after_prefix(name, "lib")) ? rest : name;
    if ((rest = after_prefix(name, "python3.")) &&
        strtol(rest, NULL, 10) >= FIRST_PYTHON_WITH_TRAMPOLINES)
        return RUNTIME_PYTHON;
    if ((rest = after_prefix(name, "node")) &&
        (rest[strspn(rest, ".-0123456789")] == '\0' || strcmp(rest, "js") == 0 ||
         after_prefix(rest, ".so")))
        return RUNTIME_NODE;
    return RUNTIME_OTHER;
}

enum runtime runtime_of_code_name(const char *name)
{
    return jit_name_is_python(name) ? RUNTIME_PYTHON
           : jit_name_builtin(name) ? RUNTIME_NODE
                                    : RUNTIME_OTHER;
}

/* V8 takes an underscore for a dash. A sign that ends in a space must be the whole word. */
static bool word_begins(const char *word, const char *sign)
{
    for (; *sign; word++, sign++) {
        if (!*word)
            return strcmp(sign, " ") == 0;
        if (*word != *sign && !(*word == '_' && *sign == '-'))
            return false;
    }
    return true;
}

unsigned runtime_options_in(const char *text)
{
    static const struct {
        const char *text;
        unsigned options;
    } signs[] = {
        { "--perf-basic-prof", OPTION_OWN_MAP | OPTION_OWN_LOG },
        { "-XX:+DumpPerfMapAtExit", OPTION_OWN_MAP },
        { "-X perf ", OPTION_OWN_MAP },
        { "-Xperf ", OPTION_OWN_MAP },
        { "--prof ", OPTION_OWN_LOG },
        { "--prof-cpp", OPTION_OWN_LOG },
        { "--log ", OPTION_OWN_LOG },
        { "--log-all", OPTION_OWN_LOG },
        { "--log-code", OPTION_OWN_LOG },
        { "--log-deopt", OPTION_OWN_LOG },
        { "--log-function-events", OPTION_OWN_LOG },
        { "--log-ic", OPTION_OWN_LOG },
        { "--log-maps", OPTION_OWN_LOG },
        { "--log-timer-events", OPTION_OWN_LOG },
        { "--interpreted-frames-native-stack", OPTION_WHOLE_STACKS },
        { "-XX:+PreserveFramePointer", OPTION_WHOLE_STACKS },
        { "-XX:-PreserveFramePointer", OPTION_NO_FRAME_POINTER },
    };
    unsigned options = 0;
    for (; *(text += strspn(text, " \"")); text += strcspn(text, " "))
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            options |= word_begins(text, signs[i].text) ? signs[i].options : 0;
    return options;
}
