#include "core/profile/redact_names.h"

#include "core/base/text.h"
#include "core/commands/program_name.h"
#include "core/profile/masking.h"
#include "core/profile/tables.h"
#include "core/runtimes/runtime_info.h"

#include <ctype.h>

/* The original's string stays as it is. */
static void set_string(struct rewritten_profile *r, string_id id, const char *text)
{
    uint32_t kept = text ? interner_add(&r->texts, text, strlen(text)) : MAP_ABSENT;
    r->failed |= kept == MAP_ABSENT;
    if (id && kept != MAP_ABSENT)
        r->profile.strings.entries.items[id] = r->texts.entries.items[kept];
}

static const char *scratch_text(struct rewritten_profile *r)
{
    const char *text = buffer_text(&r->scratch);
    r->scratch.size = 0;
    return r->scratch.failed ? NULL : text;
}

/* A script that was imported from a data: URL has its whole text for a file name. */
static const char *find_data_url(const char *text)
{
    for (const char *at = text; (at = strstr(at, "data:")); at++)
        if ((at == text || strchr(" (", at[-1])) &&
            (after_prefix(at, "data:text/") || after_prefix(at, "data:application/")))
            return at;
    return NULL;
}

enum { LONGEST_IDENTIFIER = 200 };

enum source_in_name { NO_SOURCE, REGEXP, DATA_URL };

static enum source_in_name source_in_name(const struct profile *profile, const struct frame *frame)
{
    const struct function *function = &profile->functions.items[frame->function];
    const char *name = profile_string(profile, function->plain_name);
    const char *linkage = profile_string(profile, function->linkage_name);
    bool is_jit_code = profile->modules.items[function->module].kind == MODULE_JIT;
    if (runtime_name_is_regexp(linkage, is_jit_code) ||
        (!after_prefix(linkage, "_Z") && runtime_name_is_regexp(name, is_jit_code)))
        return REGEXP;
    return find_data_url(linkage) || find_data_url(name) ||
                   find_data_url(profile_string(profile, frame->file))
               ? DATA_URL
               : NO_SOURCE;
}

bool profile_has_source_in_names(const struct profile *profile)
{
    vec_each(frame, &profile->frames)
        if (source_in_name(profile, frame) != NO_SOURCE)
            return true;
    return false;
}

/* Each string of such a function may hold a piece of the text, since a name is split at spaces and
 * slashes to find its file. Only an identifier at the very start is surely its own name. */
static void rename_function(struct rewritten_profile *r, const struct profile *original,
                            function_id id, enum source_in_name source, uint32_t number)
{
    struct function *function = &r->profile.functions.items[id];
    const char *name = profile_string(original, function->plain_name);
    int length = 0;
    while (length < LONGEST_IDENTIFIER &&
           (isalnum((unsigned char)name[length]) || name[length] == '_'))
        length++;
    if (source == REGEXP)
        buffer_printf(&r->scratch, "[regular expression #%u]", number);
    else if (length && (!name[length] || name[length] == ' '))
        buffer_printf(&r->scratch, "%.*s [data: URL #%u]", length, name, number);
    else
        buffer_printf(&r->scratch, "(anonymous) [data: URL #%u]", number);
    string_id added = (string_id)r->profile.strings.entries.count;
    if (!vec_push(&r->profile.strings.entries, (struct interned){ "" })) {
        r->failed = true;
        return;
    }
    set_string(r, added, scratch_text(r));
    *function = (struct function){ .module = function->module,
                                   .linkage_name = added,
                                   .name = added,
                                   .flags = function->flags,
                                   .plain_name = added };
}

static void hide_source(struct rewritten_profile *r, const struct profile *original)
{
    uint32_t counts[DATA_URL + 1] = { 0 };
    vec_each(frame, &original->frames) {
        enum source_in_name source = source_in_name(original, frame);
        if (source == NO_SOURCE)
            continue;
        set_string(r, frame->file, source == DATA_URL ? "[data: URL]" : "");
        if (frame->function && r->profile.functions.items[frame->function].linkage_name ==
                                   original->functions.items[frame->function].linkage_name)
            rename_function(r, original, frame->function, source, ++counts[source]);
    }
    vec_each(module, &original->modules) {
        if (!find_data_url(profile_string(original, module->path)))
            continue;
        set_string(r, module->name, "[data: URL]");
        set_string(r, module->path, "[data: URL]");
    }
}

static void hide_arguments_in_name(struct rewritten_profile *r, string_id id, bool keeps_program)
{
    const char *name = profile_string(&r->profile, id), *quoted = command_in_frame_name(name);
    if (!quoted)
        return;
    SCOPED(free_pointer) char *program = command_without_arguments(keeps_program ? quoted + 1 : "");
    r->scratch.failed |= !program;
    buffer_printf(&r->scratch, "%.*s\"%s\"", (int)(quoted - name), name, program ? program : "");
    set_string(r, id, scratch_text(r));
}

static void hide_arguments(struct rewritten_profile *r, bool keeps_program)
{
    vec_each(function, &r->profile.functions) {
        hide_arguments_in_name(r, function->plain_name, keeps_program);
        hide_arguments_in_name(r, function->linkage_name, keeps_program);
    }
}

/* Any string may be an address, as a frame, a breakpoint's event or a notice. So all are masked,
 * but for those that are known to be something else. */
static void hide_kernel_pointers(struct rewritten_profile *r, bool keeps_fields)
{
    enum { VERBATIM = 1 << COLUMN_CONTENT | 1 << COLUMN_BUILD_ID };
    struct profile *profile = &r->profile;
    SCOPED(vec_release) u32_vec uses = { 0 };
    if (!vec_resize(&uses, profile->strings.entries.count)) {
        r->failed = true;
        return;
    }
    profile_find_string_uses(profile, uses.items);
    for (string_id id = 1; id < uses.count; id++) {
        bool is_fields = keeps_fields && (uses.items[id] & 1 << COLUMN_TRACE_FIELDS);
        if (!is_fields && (uses.items[id] & VERBATIM))
            continue;
        const char *text = profile_string(profile, id);
        const char *masked = is_fields ? mask_kernel_pointers(&r->pointers, text)
                                       : mask_kernel_code(&r->pointers, text);
        if (!masked || strcmp(masked, text) != 0)
            set_string(r, id, masked);
    }
    vec_each(location, &profile->locations)
        if (is_kernel_address(location->address))
            location->address = pointer_number(&r->pointers, location->address);
    r->failed |= r->pointers.text.failed;
}

#define COPY_TABLE(to, from)          \
    (vec_resize(to, (from)->count) && \
     memcpy((to)->items, (from)->items, (from)->count * sizeof *(from)->items))

bool profile_rewrite(struct rewritten_profile *r, const struct profile *original,
                     struct rewrites rewrites)
{
    struct profile *profile = &r->profile;
    *profile = *original;
    memset(&profile->strings, 0, sizeof profile->strings);
    memset(&profile->functions, 0, sizeof profile->functions);
    memset(&profile->locations, 0, sizeof profile->locations);
    if (!COPY_TABLE(&profile->strings.entries, &original->strings.entries) ||
        !COPY_TABLE(&profile->functions, &original->functions) ||
        !COPY_TABLE(&profile->locations, &original->locations))
        return false;
    vec_each(function, &profile->functions)
        function->name = function->plain_name;
    if (rewrites.source)
        hide_source(r, original);
    if (rewrites.arguments)
        hide_arguments(r, !rewrites.programs);
    if (rewrites.kernel_pointers)
        hide_kernel_pointers(r, rewrites.keeps_fields);
    return !r->failed;
}

void rewritten_profile_free(struct rewritten_profile *r)
{
    vec_free(&r->profile.strings.entries);
    vec_free(&r->profile.functions);
    vec_free(&r->profile.locations);
    interner_free(&r->texts);
    pointer_mask_free(&r->pointers);
    buffer_free(&r->scratch);
}
