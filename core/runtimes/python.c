/* CPython. From 3.12, -X perf makes it call each function through a trampoline that is named
 * py::NAME:FILE. Older versions show only the interpreter. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>
#include <string.h>

enum { FIRST_WITH_TRAMPOLINES = 312 };

/* Returns 311 for python3.11 or libpython3.11.so, and 0 for a file that is not Python. */
static unsigned version_of(const char *name)
{
    const char *number = after_prefix(name, after_prefix(name, "lib") ? "libpython" : "python");
    if (!number || (number[0] != '2' && number[0] != '3') || number[1] != '.' ||
        !isdigit((unsigned char)number[2]))
        return 0;
    unsigned long minor = strtoul(number + 2, NULL, 10);
    return (unsigned)(number[0] - '0') * 100 + (unsigned)MIN(minor, 99ul);
}

static bool is_old_python(const char *name)
{
    unsigned version = version_of(name);
    return version && version < FIRST_WITH_TRAMPOLINES;
}

static bool is_python(const char *name)
{
    return version_of(name) >= FIRST_WITH_TRAMPOLINES;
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
    .is_own_file = is_python,
    .jit_module = "python-jit",
    .language = "Python",
    .shade = 1,
    .script_module = "python",
    .is_own_jit_name = is_trampoline,
    .parse_jit_name = parse_jit_name,
    .stable_name = stable_name,
    .source_suffixes = (const char *const[]){ "py", "pyw", NULL },
    .interpreter_notice = "jit",
    .interpreter_advice = "Start it with -X perf, or with PYTHONPERFSUPPORT=1 in its environment.",
    .for_names = { "-X perf", "Start Python with -X perf." },
};

const struct runtime_info old_python_info = {
    .name = "Python",
    .is_own_file = is_old_python,
    .interpreter_notice = "old_python",
    .interpreter_advice = "Python can name them from version 3.12, with -X perf. For this version, "
                          "hearth opens the output of `py-spy record --format speedscope`.",
};
