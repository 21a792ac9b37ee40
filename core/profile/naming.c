#include "core/profile/naming.h"

#include "core/base/text.h"
#include "core/names/demangle.h"
#include "core/names/printed_names.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

function_id function_named_by_symbol(struct builder *builder, struct function partial,
                                     const char *symbol)
{
    struct profile *profile = builder->profile;
    string_id linkage_name = builder_bytes(builder, symbol, linkage_name_length(symbol));
    size_t known = profile->functions.count;
    partial.linkage_name = partial.name = linkage_name;
    function_id function = builder_function(builder, partial);
    if (function < known)
        return function;
    SCOPED(buffer_free) struct buffer plain = { 0 };
    demangle_plain(&plain, profile_string(profile, linkage_name));
    builder->failed |= plain.failed;
    string_id name = builder_string(builder, buffer_text(&plain));
    profile->functions.items[function].name = profile->functions.items[function].plain_name = name;
    return function;
}

function_id function_of_symbol(struct builder *builder, module_id module, const char *symbol)
{
    return function_named_by_symbol(builder, (struct function){ .module = module }, symbol);
}

function_id function_of_text(struct builder *builder, module_id module, const char *linkage_name,
                             const char *name)
{
    struct function function = { module, builder_string(builder, linkage_name) };
    function.name = builder_string(builder, name);
    return builder_function(builder, function);
}

function_id function_of_printed_name(struct builder *builder, module_id module, const char *printed)
{
    enum { MAX_SIMPLIFIED_LENGTH = 16384 };
    if (strlen(printed) > MAX_SIMPLIFIED_LENGTH)
        return function_of_text(builder, module, printed, printed);
    string_id kept = builder_bytes(builder, printed, printed_name_length(printed));
    const char *identity = profile_string(builder->profile, kept);
    SCOPED(buffer_free) struct buffer name = { 0 };
    printed_name_simplify(&name, identity);
    const char *plain = buffer_text(&name);
    builder->failed |= name.failed;
    return is_mangled(plain) ? function_of_symbol(builder, module, plain)
                             : function_of_text(builder, module, identity, plain);
}

string_id jit_source_path(struct builder *builder, const char *text)
{
    const char *path = after_prefix(text, "file://");
    if (!path)
        return builder_string(builder, text);
    SCOPED(buffer_free) struct buffer plain = { 0 };
    for (; *path; path++) {
        char byte = *path;
        if (byte == '%' && isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2])) {
            byte = (char)strtol((char[]){ path[1], path[2], 0 }, NULL, 16);
            path += 2;
        }
        buffer_add(&plain, &byte, 1);
    }
    builder->failed |= plain.failed;
    return builder_string(builder, buffer_text(&plain));
}

module_id module_of_runtime(struct builder *builder, const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "[%s]", name);
    struct module module = { .name = builder_string(builder, name), .kind = MODULE_JIT };
    module.path = builder_string(builder, path);
    return builder_module(builder, module);
}

struct frame frame_of_jit_name(struct builder *builder, module_id module, const char *text)
{
    SCOPED(jit_name_free) struct jit_name parts = { 0 };
    jit_name_parse(&parts, text);
    const char *name = parts.name.size ? buffer_text(&parts.name) : text;
    const char *identity = parts.identity.size ? buffer_text(&parts.identity) : name;
    struct frame frame = { .declaration_line = parts.line };
    frame.function = function_of_text(builder, module, identity, name);
    frame.file = jit_source_path(builder, buffer_text(&parts.file));
    builder->failed |= parts.name.failed || parts.identity.failed || parts.file.failed;
    return frame;
}

function_id function_standing_for(struct builder *builder, module_id module, const char *name)
{
    string_id text = builder_string(builder, name);
    return builder_function(builder, (struct function){ module, text, text, FUNCTION_UNNAMED });
}

function_id function_without_name(struct builder *builder, module_id module, uint64_t start)
{
    const struct profile *profile = builder->profile;
    char name[320];
    snprintf(name, sizeof name, "%.280s+0x%" PRIx64,
             profile_string(profile, profile->modules.items[module].name), start);
    return function_standing_for(builder, module, name);
}

enum { NOTICE_SIZE = 1024 };

/* Writes how a notice about the module begins, and returns the existing one, or NULL. */
static struct notice *find_fault(const struct profile *profile, module_id module,
                                 char text[NOTICE_SIZE])
{
    snprintf(text, NOTICE_SIZE, "Names from %.512s may be missing: ",
             profile_string(profile, profile->modules.items[module].path));
    vec_each(notice, &profile->notices)
        if (strncmp(profile_string(profile, notice->text), text, strlen(text)) == 0)
            return notice;
    return NULL;
}

void notice_module_fault(struct builder *builder, module_id module, const char *fault,
                         const char *remedy)
{
    char text[NOTICE_SIZE];
    if (find_fault(builder->profile, module, text))
        return;
    size_t length = strlen(text);
    snprintf(text + length, sizeof text - length, "%s.", fault);
    builder_notice(builder, "module", text, remedy);
}

const struct notice *find_module_fault(const struct profile *profile, module_id module)
{
    char text[NOTICE_SIZE];
    return find_fault(profile, module, text);
}

void forget_module_fault(struct builder *builder, module_id module)
{
    struct profile *profile = builder->profile;
    char text[NOTICE_SIZE];
    struct notice *notice = find_fault(profile, module, text);
    if (!notice)
        return;
    memmove(notice, notice + 1, (size_t)(&vec_last(&profile->notices) - notice) * sizeof *notice);
    profile->notices.count--;
    map_free(&builder->indexes[TABLE_NOTICES].rows_by_hash);
    builder->indexes[TABLE_NOTICES] = (struct row_index){ 0 };
}
