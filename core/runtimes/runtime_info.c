#include "core/runtimes/runtime_info.h"

#include "core/base/text.h"

#include <string.h>

extern const struct runtime_info ruby_info, php_info, perl_info, lua_info, tcl_info, r_info,
    erlang_info;

/* Names are tried in this order, so the JVM, whose forms are the least distinct, follows the other
 * runtimes with a JIT. */
const struct runtime_info *const runtime_infos[] = {
    &python_info, &node_info, &dotnet_info, &jvm_info, &go_info,     &ruby_info, &php_info,
    &perl_info,   &lua_info,  &tcl_info,    &r_info,   &erlang_info, NULL,
};
_Static_assert(COUNT_OF(runtime_infos) - 1 <= MAX_RUNTIME_INFOS, "sets of runtimes are bit masks");

#define each_runtime(each) \
    for (const struct runtime_info *const *each = runtime_infos; *each; each++)

/* Matches ruby, php-fpm8.2, ruby-3.1.so.3.1.2 and "libjvm.so (deleted)", but not luarocks. */
static bool has_stem(const char *name, const char *stem)
{
    const char *rest = name ? after_prefix(name, stem) : NULL;
    if (!rest)
        return false;
    rest += strspn(rest, "0123456789.-");
    return !rest[0] || (after_prefix(rest, "so") && strchr(". ", rest[2]));
}

bool runtime_has_module(const struct runtime_info *runtime, const char *name)
{
    for (size_t i = 0; i < MAX_FILE_STEMS && runtime->file_stems[i]; i++)
        if (has_stem(name, runtime->file_stems[i]) ||
            has_stem(after_prefix(name, "lib"), runtime->file_stems[i]))
            return true;
    return (runtime->is_own_file && runtime->is_own_file(name)) ||
           (runtime->jit_module && strcmp(name, runtime->jit_module) == 0) ||
           (runtime->script_module && strcmp(name, runtime->script_module) == 0);
}

const struct runtime_info *runtime_info_of_module(const char *name)
{
    each_runtime(each)
        if (runtime_has_module(*each, name))
            return *each;
    return NULL;
}

const struct runtime_info *runtime_info_of_jit_name(const char *text)
{
    each_runtime(each)
        if ((*each)->is_own_jit_name && (*each)->is_own_jit_name(text))
            return *each;
    return NULL;
}

void jit_name_parse(struct jit_name *out, const char *text)
{
    each_runtime(each)
        if ((*each)->parse_jit_name && (*each)->parse_jit_name(out, text))
            return;
}

void jit_name_free(struct jit_name *name)
{
    buffer_free(&name->name);
    buffer_free(&name->identity);
    buffer_free(&name->file);
}

const char *jit_name_inline_separator(const char *text)
{
    const struct runtime_info *owner = runtime_info_of_jit_name(text);
    each_runtime(each) {
        if (!(*each)->inline_separator || (owner && owner != *each))
            continue;
        const char *separator = (*each)->inline_separator(text);
        if (separator)
            return separator;
    }
    return NULL;
}

bool runtime_stable_name(struct buffer *out, const char *name)
{
    each_runtime(each)
        if ((*each)->stable_name && (*each)->stable_name(out, name))
            return true;
    return false;
}

size_t runtime_signature_length(const char *linkage_name)
{
    each_runtime(each) {
        size_t length = (*each)->signature_length ? (*each)->signature_length(linkage_name) : 0;
        if (length)
            return length;
    }
    return strlen(linkage_name);
}

bool runtime_name_is_regexp(const char *name, bool is_jit_code)
{
    each_runtime(each)
        if ((*each)->is_regexp && (*each)->is_regexp(name, is_jit_code))
            return true;
    return false;
}

bool runtime_event_is_snapshot(const char *event)
{
    each_runtime(each)
        if ((*each)->is_snapshot && (*each)->is_snapshot(event))
            return true;
    return false;
}

bool runtime_switches_stacks(const char *function, const char **advice)
{
    each_runtime(each)
        if ((*each)->switches_stacks && (*each)->switches_stacks(function, advice))
            return true;
    return false;
}
