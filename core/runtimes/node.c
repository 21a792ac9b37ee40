/* Node, and the names that V8 writes. */
#include "core/runtimes/node.h"

#include "core/base/io.h"
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>
#include <string.h>

/* Returns what follows "KIND:", or NULL. C++'s Function::Call does not match. */
static const char *after_kind(const char *text, const char *kind)
{
    const char *rest = after_prefix(text, kind);
    return rest && rest[0] == ':' && rest[1] != ':' ? rest + 1 : NULL;
}

const char *v8_builtin_name(const char *text)
{
    const char *name = after_kind(text, "Builtin");
    return name ? name : after_kind(text, "BytecodeHandler");
}

/* Returns what follows the kind and the mark of the tier, as in JS:*'hot or JS:o+hot; or NULL. */
static const char *javascript_name(const char *text)
{
    static const char *const kinds[] = { "JS",   "LazyCompile", "Function",
                                         "Eval", "Script",      "InterpretedFunction" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *name = after_kind(text, kinds[i]);
        if (!name)
            continue;
        /* From Node 26, an "o" marks code that is entered in the middle of a loop. */
        name += name[0] == 'o' && (name[1] == '*' || name[1] == '+');
        return name + strspn(name, "~^+*'");
    }
    return NULL;
}

static bool is_own_jit_name(const char *text)
{
    return javascript_name(text) || v8_builtin_name(text);
}

/* Both the name and the path may contain spaces. */
static const char *space_before_path(const char *text)
{
    for (const char *space = strchr(text, ' '); space; space = strchr(space + 1, ' '))
        if (space[1] == '/' || after_prefix(space + 1, "file://"))
            return space;
    return strrchr(text, ' ');
}

/* Moves `end` back over ":NUMBER", if that is there. */
static void take_last_number(const char *text, const char **end, uint32_t *number)
{
    const char *digits = *end;
    while (digits > text && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == *end || digits == text || digits[-1] != ':')
        return;
    *number = (uint32_t)strtoul(digits, NULL, 10);
    *end = digits - 1;
}

/* Parses "NAME FILE:LINE:COLUMN", or WebAssembly's "NAME-TIER". */
static void parse_javascript(struct jit_name *out, const char *text)
{
    const char *space = space_before_path(text), *end = text + strlen(text);
    if (!space) {
        const char *tier = strrchr(text, '-');
        bool tiered = tier && (strcmp(tier, "-liftoff") == 0 || strcmp(tier, "-turbofan") == 0);
        buffer_add(&out->name, text, (size_t)((tiered ? tier : end) - text));
        return;
    }
    const char *path = space + 1;
    take_last_number(path, &end, &out->line);
    take_last_number(path, &end, &out->line);
    buffer_add(&out->file, path, (size_t)(end - path));
    buffer_add_text(&out->identity, text);
    if (space > text)
        buffer_add(&out->name, text, (size_t)(space - text));
    else
        buffer_printf(&out->name, "(anonymous %s:%u)", path_basename(buffer_text(&out->file)),
                      out->line);
}

static bool parse_jit_name(struct jit_name *out, const char *text)
{
    const char *function = javascript_name(text), *builtin = v8_builtin_name(text);
    if (function)
        parse_javascript(out, function);
    else if (builtin) /* It gets the name that its symbol would have. */
        buffer_printf(&out->name, V8_BUILTIN_PREFIX "%s%s", builtin,
                      after_kind(text, "Builtin") ? "" : "Handler");
    return function || builtin;
}

static bool stable_name(struct buffer *out, const char *name)
{
    const char *function = javascript_name(name);
    if (function && strcspn(function, " :"))
        buffer_add(out, function, strcspn(function, " :"));
    else if (after_prefix(name, "(anonymous ") && !after_prefix(name, "(anonymous namespace)"))
        buffer_add(out, name, strcspn(name, ":"));
    else
        return false;
    return true;
}

/* V8 writes RegExp:PATTERN, or in newer versions RegExp.> src: 'PATTERN' flags: ''. Some tools put
 * the module first, as in node`RegExp:PATTERN. */
static bool is_regexp(const char *name, bool is_jit_code)
{
    const char *tick = strstr(name, "`RegExp");
    const char *rest = after_prefix(tick ? tick + 1 : name, "RegExp");
    if (!rest || (rest[0] != ':' && !after_prefix(rest, ".>")))
        return false;
    bool may_be_cpp = rest[1] == ':' && (isalpha((unsigned char)rest[2]) || rest[2] == '~');
    for (const char *at = rest; may_be_cpp && *at; at++)
        may_be_cpp = isalnum((unsigned char)*at) || strchr(":_~", *at);
    return is_jit_code || !may_be_cpp;
}

/* Most builtins are operators, inline caches, handlers of bytecode and ways to call. Those of the
 * standard library are named after its classes. */
static bool is_library_builtin(const char *name)
{
    static const char *const library[] = {
        "Array",  "Atomics",  "BigInt",  "DataView", "Date", "FindOrderedHash",
        "Global", "Iterator", "Json",    "Map",      "Math", "Number",
        "Object", "Promise",  "Reflect", "RegExp",   "Set",  "String",
        "Symbol", "Typed",    "Weak",    NULL
    };
    static const char *const look_alikes[] = { "ArrayIterator",
                                               "BigIntAdd",
                                               "BigIntSubtract",
                                               "BigIntMultiply",
                                               "BigIntDivide",
                                               "PromiseFulfillReactionJob",
                                               "PromiseRejectReactionJob",
                                               "PromiseResolveThenableJob",
                                               "ReflectApply",
                                               "ReflectConstruct",
                                               "SetDataProperties",
                                               "SetProperty",
                                               "StringAdd",
                                               "StringCompare",
                                               "StringEqual",
                                               "StringGreaterThan",
                                               "StringLessThan",
                                               NULL };
    return starts_with_any(name, library) && !starts_with_any(name, look_alikes) &&
           !strstr(name, "Handler");
}

/* Code without a name is mostly builtins, in a stripped binary. */
static enum frame_role frame_role(const char *name)
{
    static const char *const calls[] = { "v8::Function::Call",
                                         "v8::Function::NewInstance",
                                         "v8::Script::Run",
                                         "v8::internal::Execution::",
                                         "v8::internal::(anonymous namespace)::Invoke",
                                         "v8::internal::(anonymous namespace)::HandleApiCall",
                                         "v8::internal::Builtin_HandleApi",
                                         "v8::internal::Builtin_Impl_HandleApi",
                                         "v8::internal::Builtins::InvokeApiFunction",
                                         "v8::internal::FunctionCallbackArguments::Call",
                                         "v8::internal::MicrotaskQueue::",
                                         "v8impl::(anonymous namespace)::FunctionCallbackWrapper",
                                         NULL };
    if (!name || starts_with_any(name, calls))
        return FRAME_INTERPRETER;
    const char *builtin = after_prefix(name, V8_BUILTIN_PREFIX);
    return builtin && !is_library_builtin(builtin) ? FRAME_INTERPRETER : FRAME_LIBRARY;
}

/* The event loop, which some builds have as a library of its own. */
static bool is_launcher(const char *module)
{
    return after_prefix(module, "libuv.so") != NULL;
}

const struct runtime_info node_info = {
    .name = "Node",
    .file_stems = { "node", "nodejs" },
    .jit_module = "node-jit",
    .is_own_jit_name = is_own_jit_name,
    .parse_jit_name = parse_jit_name,
    .stable_name = stable_name,
    .is_regexp = is_regexp,
    .language = "JavaScript",
    .source_suffixes =
        (const char *const[]){ "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", NULL },
    .frame_role = frame_role,
    .is_launcher = is_launcher,
    .for_names = { "--perf-basic-prof",
                   "Start Node with --perf-basic-prof --interpreted-frames-native-stack." },
    .own_heap = "V8 has a heap of its own, so --heap sees buffers and native memory, and not "
                "JavaScript's objects.",
    .own_heap_advice = "`node --heap-prof` samples those; hearth opens that file.",
};
