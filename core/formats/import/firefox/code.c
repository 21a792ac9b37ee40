#include "core/formats/import/firefox/code.h"

#include "core/profile/naming.h"

#include <ctype.h>
#include <errno.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"

/* A data: URL holds the whole script. */
enum { MAX_FILE_LENGTH = 1024, MAX_ID_LENGTH = 128 };

static string_id build_id_of(struct builder *builder, const struct json *lib)
{
    const char *code_id = json_text(lib, "codeId");
    char id[MAX_ID_LENGTH];
    size_t length = strlen(code_id);
    if (length > sizeof id || strspn(code_id, HEX_DIGITS) != length)
        return 0;
    for (size_t i = 0; i < length; i++)
        id[i] = (char)tolower((unsigned char)code_id[i]);
    return builder_bytes(builder, id, length);
}

module_id firefox_library(struct firefox_reader *r, const struct json *lib, enum module_kind kind,
                          bool has_addresses)
{
    const char *path = json_text(lib, "path"), *name = json_text(lib, "name");
    if (strcmp(path[0] ? path : name, "[unknown]") == 0)
        return 0;
    struct module module = module_at_path(&r->builder, path[0] || r->own ? path : name);
    if (name[0])
        module.name = builder_string(&r->builder, name);
    if (kind != MODULE_UNKNOWN)
        module.kind = kind;
    if (has_addresses && module.kind == MODULE_USER) {
        module.build_id = build_id_of(&r->builder, lib);
        module.flags = MODULE_BASE_OFFSETS;
    }
    return builder_module(&r->builder, module);
}

bool firefox_is_address(const char *name)
{
    enum { MAX_DIGITS = 16 };
    const char *digits = after_prefix(name, "0x");
    size_t length = digits ? strnlen(digits, MAX_DIGITS + 1) : 0;
    return length && length <= MAX_DIGITS && strspn(digits, HEX_DIGITS) == length;
}

location_id firefox_unnamed_location(struct builder *builder, module_id module, uint64_t address)
{
    frame_id frame = frame_of_function(builder, import_unnamed_function(builder, module, address));
    struct location location = { .address = address, .module = module, .frame = frame };
    return builder_location(builder, location);
}

/* Many functions can share one long name, and each gets a copy. */
static bool count_name(struct firefox_reader *r, const struct firefox_function *function)
{
    struct error cause;
    r->name_bytes += strlen(function->name) + strnlen(function->file, MAX_FILE_LENGTH);
    if (r->name_bytes <= IMPORT_MAX_EXPANSION * r->file.size)
        return true;
    error_set(&cause, EFBIG,
              "its names expand to more than %d times its size, which is the limit; make a profile "
              "with shorter names",
              IMPORT_MAX_EXPANSION);
    return json_fail_with(&r->file, function->place, &cause);
}

/* hearth's export has only the names of its markers and placeholders. */
static location_id own_special_location(struct builder *builder,
                                        const struct firefox_function *function)
{
    const struct profile *profile = builder->profile;
    const char *name = function->name;
    if (!function->library && name[0] == '[') {
        stack_id marker = builder_marker(builder, 0, name);
        return profile->stacks.items[marker].location;
    }
    const struct module *module = &profile->modules.items[function->library];
    const char *offset = after_prefix(name, profile_string(profile, module->name));
    if (!function->library || !(name[0] == '[' || (offset && starts_with(offset, "+0x"))))
        return 0;
    function_id placeholder = function_standing_for(builder, function->library, name);
    return import_location(builder, frame_of_function(builder, placeholder));
}

static module_id module_of(struct builder *builder, const struct firefox_function *function,
                           string_id file)
{
    if (function->library)
        return function->library;
    if (!function->is_script)
        return import_module(builder, "");
    struct module module = module_at_path(builder, profile_string(builder->profile, file));
    module.kind = MODULE_JIT;
    return builder_module(builder, module);
}

location_id firefox_function_location(struct firefox_reader *r,
                                      const struct firefox_function *function)
{
    struct builder *builder = &r->builder;
    const char *name = function->name;
    if (firefox_failed(r) || !count_name(r, function) || !name[0] || strcmp(name, "[unknown]") == 0)
        return 0;
    if (strcmp(name, TRUNCATED_NAME) == 0)
        return import_truncation(builder);
    location_id special = r->own ? own_special_location(builder, function) : 0;
    if (special)
        return special;

    char file[MAX_FILE_LENGTH + 1] = "";
    strncat(file, function->file, MAX_FILE_LENGTH);
    struct frame frame = { .file = jit_source_path(builder, file) };
    frame.declaration_line = function->line;
    module_id module = module_of(builder, function, frame.file);
    if (function->library && !function->is_script && !r->own) {
        frame.function = function_of_printed_name(builder, module, name);
        return import_location(builder, builder_frame(builder, frame));
    }
    SCOPED(buffer_free) struct buffer identity = { 0 };
    buffer_printf(&identity, file[0] && !r->own ? "%s %s:%u:%u" : "%s", name, file, function->line,
                  function->column);
    builder->failed |= identity.failed;
    return import_named_location(builder, module, name, buffer_text(&identity), frame);
}
