/* The JVM, and the names that HotSpot and its agents write. */
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <string.h>

/* Parses HotSpot's "RESULT CLASS.METHOD(PARAMETERS)". */
static bool parse_hotspot_name(struct jit_name *out, const char *text)
{
    size_t open = strcspn(text, "("), space = strcspn(text, " ");
    if (space >= open || !text[open] || text[strlen(text) - 1] != ')')
        return false;
    const char *name = text + space + 1;
    size_t length = open - space - 1;
    if (strcspn(name, " :") <= length || strcspn(name, ".") > length)
        return false;
    buffer_add(&out->name, name, length);
    buffer_add_text(&out->identity, text);
    return true;
}

/* Parses an agent's "LCLASS;METHOD(PARAMETERS)RESULT". perf-map-agent puts "::" before METHOD. */
static bool parse_agent_name(struct jit_name *out, const char *text)
{
    size_t open = strcspn(text, "("), class_end = strcspn(text, ";");
    if (text[0] != 'L' || class_end >= open || strcspn(text, " ") < open)
        return false;
    const char *method = text + class_end + 1;
    if (after_prefix(method, "::"))
        method += strlen("::");
    buffer_printf(&out->identity, "%.*s;%s", (int)class_end, text, method);
    for (size_t i = 1; i < class_end; i++)
        buffer_add(&out->name, text[i] == '/' ? "." : text + i, 1);
    buffer_add_text(&out->name, ".");
    for (const char *at = method; at < text + open; at++)
        buffer_add(&out->name, strchr("/;", *at) ? "." : at, 1);
    return true;
}

static bool parse_jit_name(struct jit_name *out, const char *text)
{
    return parse_hotspot_name(out, text) || parse_agent_name(out, text);
}

/* perf-map-agent joins a method and those inlined into it with arrows. */
static const char *inline_separator(const char *text)
{
    return strstr(text, "::") && !strchr(text, ' ') ? "->" : NULL;
}

/* Drops the numbers from a lambda's class, as in Cart$$Lambda$14/0x0000000800c03000.run. */
static bool stable_name(struct buffer *out, const char *name)
{
    const char *lambda = strstr(name, "$$Lambda");
    if (!lambda)
        return false;
    const char *method = strrchr(lambda, '.');
    buffer_add(out, name, (size_t)(lambda - name) + strlen("$$Lambda"));
    buffer_add_text(out, method ? method : "");
    return true;
}

/* A descriptor ends with the result type: LHot;run(I)J */
static size_t signature_length(const char *name)
{
    const char *close = name[0] == 'L' && strchr(name, ';') ? strrchr(name, ')') : NULL;
    return close ? (size_t)(close + 1 - name) : 0;
}

/* Calls from the JVM or from C into Java, and the stubs that pass a call on to its method. */
static enum frame_role frame_role(const char *name)
{
    static const char *const prefixes[] = {
        "call_stub",         "I2C/C2I adapters",         "MethodHandles adapters",
        "vtable chunks",     "InlineCacheBuffer",        "JavaCalls::",
        "JavaCallWrapper::", "os::os_exception_wrapper", "jni_invoke_",
        "jni_Call",          "JVM_InvokeMethod",         "JVM_NewInstanceFromConstructor",
        "JVM_DoPrivileged",  "Reflection::invoke",
    };
    for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return FRAME_INTERPRETER;
    return name && strcmp(name, "invoke") == 0 ? FRAME_INTERPRETER : FRAME_LIBRARY;
}

/* The stubs that bring a virtual thread's frames back from the heap, a few at a time. */
static bool switches_stacks(const char *function, const char **advice)
{
    if (!starts_with(function, "Cont thaw") && !starts_with(function, "cont_thaw") &&
        !starts_with(function, "cont_returnBarrier"))
        return false;
    *advice =
        "A virtual thread that has waited keeps its outer frames on the heap until it returns "
        "to them. The frames that were found are correct.";
    return true;
}

static bool is_launcher(const char *module)
{
    return strcmp(module, "libjli.so") == 0 || strcmp(module, "java") == 0;
}

const struct runtime_info jvm_info = {
    .name = "Java",
    .file_stems = { "libjvm" },
    .jit_module = "java-jit",
    .parse_jit_name = parse_jit_name,
    .inline_separator = inline_separator,
    .stable_name = stable_name,
    .signature_length = signature_length,
    .language = "Java",
    .shade = 2,
    .source_suffixes = (const char *const[]){ "java", "kt", "scala", "groovy", "clj", NULL },
    .frame_role = frame_role,
    .is_launcher = is_launcher,
    .for_names = { "+DumpPerfMapAtExit",
                   "Start Java 16 or later with -XX:+UnlockDiagnosticVMOptions "
                   "-XX:+DumpPerfMapAtExit, and record it to its exit." },
    .for_frame_pointers = { "-XX:+PreserveFramePointer",
                            "Start Java with -XX:+PreserveFramePointer." },
    .switches_stacks = switches_stacks,
    .own_heap = "The JVM maps its heap in large pieces, so --heap sees its native memory and not "
                "Java's objects.",
    .own_heap_advice =
        "Flight Recorder samples those (-XX:StartFlightRecording); hearth opens that file.",
};
