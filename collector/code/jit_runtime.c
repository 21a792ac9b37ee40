#include "collector/code/jit_runtime.h"

#include "collector/symbols/jit_names.h"
#include "core/base/io.h"
#include "core/base/text.h"

#include <string.h>

const struct runtime_traits runtimes[RUNTIME_COUNT] = {
    [RUNTIME_OTHER] = { "A JIT", "jit" },        [RUNTIME_NODE] = { "Node", "node-jit" },
    [RUNTIME_JAVA] = { "Java", "java-jit" },     [RUNTIME_PYTHON] = { "Python", "python-jit" },
    [RUNTIME_DOTNET] = { ".NET", "dotnet-jit" },
};

uint32_t pid_of_jitdump(const char *name)
{
    const char *digits = after_prefix(name, "jit-");
    if (!digits || strcmp(digits + strspn(digits, "0123456789"), ".dump") != 0)
        return 0;
    return (uint32_t)strtoul(digits, NULL, 10);
}

enum runtime runtime_of_file(const char *path)
{
    enum { FIRST_PYTHON_WITH_TRAMPOLINES = 12 };
    const char *name = path_basename(path), *rest;
    if (after_prefix(name, "libjvm.so"))
        return RUNTIME_JAVA;
    if (after_prefix(name, "libcoreclr.so"))
        return RUNTIME_DOTNET;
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

/* V8 takes an underscore for a dash. */
static bool word_begins(const char *word, const char *sign)
{
    for (; *sign; word++, sign++)
        if (*word != *sign && !(*word == '_' && *sign == '-'))
            return false;
    return true;
}

unsigned runtime_options_in(const char *text)
{
    static const struct {
        const char *text;
        unsigned options;
    } signs[] = {
        { "-XX:+DumpPerfMapAtExit", OPTION_MAP_AT_EXIT },
        { "--interpreted-frames-native-stack", OPTION_WHOLE_STACKS },
        { "-XX:+PreserveFramePointer", OPTION_WHOLE_STACKS },
        { "-XX:-PreserveFramePointer", OPTION_NO_FRAME_POINTER },
    };
    unsigned options = 0;
    for (; *(text += strspn(text, " \"")); text += strcspn(text, " ")) {
        /* javac and the JDK's other tools pass on what follows -J. */
        const char *word = after_prefix(text, "-J") ? text + 2 : text;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            options |= word_begins(word, signs[i].text) ? signs[i].options : 0;
    }
    return options;
}
