#include "collector/symbols/dwarf/line_batch.h"

#include "core/names/demangle.h"
#include "core/profile/naming.h"

#include <string.h>

uint32_t line_batch_string(struct line_batch *batch, const char *text)
{
    text = text ? text : "";
    uint32_t id = interner_add(&batch->strings, text, strlen(text));
    batch->failed |= id == MAP_ABSENT;
    return id;
}

static const char *text_of(const struct line_batch *batch, uint32_t id)
{
    return batch->strings.entries.items[id].bytes;
}

static string_id definition_of(const struct line_batch *batch, struct builder *builder,
                               const struct source_frame *source)
{
    return source->defined_at ? builder_string(builder, text_of(batch, source->defined_at - 1)) : 0;
}

/* Returns 0 if DWARF has no name for it. */
static function_id function_of_source(const struct line_batch *batch, struct builder *builder,
                                      const struct source_frame *source)
{
    const char *linkage_name = text_of(batch, source->linkage_name);
    const char *name = text_of(batch, source->name);
    if (!linkage_name[0])
        return 0;
    struct function function = { .module = batch->module,
                                 .defined_at = definition_of(batch, builder, source) };
    if (!name[0])
        return function_named_by_symbol(builder, function, linkage_name);
    function.linkage_name = builder_string(builder, linkage_name);
    function.name = builder_string(builder, name);
    return builder_function(builder, function);
}

/* A symbol table knows only which unit a static function was compiled in. DWARF knows where it was
 * written, which joins the copies of one from a header, and those that were inlined. */
static function_id place_symbol(const struct line_batch *batch, struct builder *builder,
                                const struct source_frame *source, function_id id)
{
    struct function function = builder->profile->functions.items[id];
    const char *linkage_name = text_of(batch, source->linkage_name);
    size_t length = profile_string_size(builder->profile, function.linkage_name);
    if (!source->defined_at || function.folded_count ||
        linkage_name_length(linkage_name) != length ||
        memcmp(linkage_name, profile_string(builder->profile, function.linkage_name), length) != 0)
        return id;
    function.defined_at = definition_of(batch, builder, source);
    function.name = function.plain_name;
    return builder_function(builder, function);
}

static void apply_lookup(const struct line_batch *batch, struct builder *builder,
                         const struct line_lookup *lookup)
{
    function_id physical = profile_physical_function(builder->profile, lookup->location);
    bool has_symbol = !(builder->profile->functions.items[physical].flags & FUNCTION_UNNAMED);
    frame_id outer = 0;
    for (uint32_t i = lookup->frame_count; i-- > 0;) {
        const struct source_frame *source = &batch->frames.items[lookup->first_frame + i];
        function_id function = !outer && has_symbol ? place_symbol(batch, builder, source, physical)
                                                    : function_of_source(batch, builder, source);
        if (!function && outer)
            continue;
        struct frame frame = { .function = function ? function : physical,
                               .file = builder_string(builder, text_of(batch, source->file)),
                               .line = source->line,
                               .declaration_line = source->declaration_line,
                               .discriminator = source->discriminator,
                               .inlined_into = outer };
        outer = builder_frame(builder, frame);
    }
    if (outer)
        builder_rename(builder, lookup->location, outer);
}

void line_batch_apply(const struct line_batch *batch, struct builder *builder)
{
    builder->failed |= batch->failed;
    vec_each(lookup, &batch->lookups)
        if (!builder->failed)
            apply_lookup(batch, builder, lookup);
    if (batch->problem)
        notice_module_fault(
            builder, batch->module, batch->problem,
            "Rebuild it, or reinstall its debug files, for inline frames and lines.");
}

void line_batch_free(struct line_batch *batch)
{
    vec_free(&batch->lookups);
    vec_free(&batch->frames);
    interner_free(&batch->strings);
    *batch = (struct line_batch){ 0 };
}
