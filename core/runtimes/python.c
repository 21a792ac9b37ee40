/* CPython. A recording reads its functions from memory. In a perf.data they have names only if
 * -X perf made it call each through a trampoline, which is named py::NAME:FILE. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>
#include <string.h>

/* Matches names with a suffix for their build, such as python3.13t and libpython3.7m.so.1.0. */
static bool is_python(const char *name)
{
    const char *number = after_prefix(name, after_prefix(name, "lib") ? "libpython" : "python");
    return number && (number[0] == '2' || number[0] == '3') && number[1] == '.' &&
           isdigit((unsigned char)number[2]);
}

/* Built-in types and modules count as the interpreter too. A stripped build does not tell them
 * apart, and a profile should look the same with and without symbols. */
static enum frame_role frame_role(const char *name)
{
    (void)name;
    return FRAME_INTERPRETER;
}

/* A C++ function in a namespace called py has no single colon after its first part. */
static bool is_trampoline(const char *text)
{
    const char *name = after_prefix(text, "py::");
    const char *colon = name ? strchr(name, ':') : NULL;
    return colon && colon > name && colon[1] != ':';
}

static bool parse_jit_name(struct jit_name *out, const char *text)
{
    const char *name = after_prefix(text, "py::");
    if (!name)
        return false;
    size_t length = strcspn(name, ":");
    buffer_add(&out->name, name, length);
    buffer_add_text(&out->file, name + length + (name[length] == ':'));
    if (after_prefix(name, "<module>:"))
        buffer_printf(&out->name, " %s", path_basename(buffer_text(&out->file)));
    buffer_add_text(&out->identity, name);
    return true;
}

static bool stable_name(struct buffer *out, const char *text)
{
    if (!is_trampoline(text))
        return false;
    const char *name = after_prefix(text, "py::");
    buffer_add(out, name, strcspn(name, " :"));
    return true;
}

const struct runtime_info python_info = {
    .name = "Python",
    .file_stems = { "python" },
    .is_own_file = is_python,
    .jit_module = "python-jit",
    .language = "Python",
    .shade = 1,
    .script_module = "python",
    .is_own_jit_name = is_trampoline,
    .parse_jit_name = parse_jit_name,
    .stable_name = stable_name,
    .source_suffixes = (const char *const[]){ "py", "pyw", NULL },
    .frame_role = frame_role,
    .interpreter_notice = "jit",
    .interpreter_advice = "`hearth record` reads them from CPython 3.9 to 3.15. Where it cannot, "
                          "and for perf, start Python 3.12 or later with -X perf.",
    .own_heap = "Python keeps objects of up to 512 bytes in arenas, and each arena is charged to "
                "the line that made Python map it.",
    .own_heap_advice = "With PYTHONMALLOC=malloc, every object is seen.",
};
