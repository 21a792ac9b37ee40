#include "core/formats/import/perf_script/chain.h"

#include "core/formats/import/parts.h"
#include "core/formats/import/text_reader.h"
#include "core/profile/naming.h"
#include "core/runtimes/runtime_info.h"

#include <stdio.h>
#include <string.h>

void chain_free(struct chain *chain)
{
    vec_free(&chain->links);
    interner_free(&chain->texts);
    vec_free(&chain->known);
    map_free(&chain->frame_by_symbol);
    map_free(&chain->first_start_by_symbol);
    buffer_free(&chain->scratch);
}

static const char *text_of(struct builder *builder, struct substring part)
{
    return profile_string(builder->profile, builder_bytes(builder, part.text, part.length));
}

static bool add_known_frame(struct chain *chain, const char *text, bool on_sample_line)
{
    struct builder *builder = chain->builder;
    struct frame_line line = parse_frame_line(text, on_sample_line);
    struct known_frame known = { line.address, .inlined = line.inlined,
                                 .has_module = line.module.length || line.inlined };
    enum { PAGE_SIZE = 4096 };
    known.has_start = line.has_offset && line.address && !line.inlined;
    known.start = (uint32_t)((line.address - line.offset) % PAGE_SIZE);
    known.symbol = builder_bytes(builder, line.symbol.text, line.symbol.length);
    known.module = line.module.length ? import_module(builder, text_of(builder, line.module)) : 0;
    return vec_push(&chain->known, known);
}

void chain_add(struct chain *chain, const char *text, bool on_sample_line)
{
    text = skip_blanks(text);
    uint32_t id =
        chain->builder->failed ? MAP_ABSENT : interner_add(&chain->texts, text, strlen(text));
    bool is_known = id != MAP_ABSENT &&
                    (id < chain->known.count || add_known_frame(chain, text, on_sample_line));
    if (!is_known || !vec_push(&chain->links, (struct chain_link){
                                                  id, .inlined = chain->known.items[id].inlined }))
        chain->builder->failed = true;
}

void chain_set_source(struct chain *chain, const struct source_line *source)
{
    struct chain_link *link = &vec_last(&chain->links);
    link->file = builder_bytes(chain->builder, source->file.text, source->file.length);
    link->line = source->line;
    link->inlined |= source->inlined;
}

/* The symbol may also list the functions that were inlined at the address, outermost first. */
static frame_id name_jit_frame(struct builder *builder, module_id module, const char *symbol)
{
    const char *separator = jit_name_inline_separator(symbol);
    frame_id outer = 0;
    for (size_t depth = 1; symbol; depth++) {
        const char *end =
            separator && depth < IMPORT_MAX_INLINES ? strstr(symbol, separator) : NULL;
        struct substring name = { symbol, end ? (size_t)(end - symbol) : strlen(symbol) };
        struct frame frame = frame_of_jit_name(builder, module, text_of(builder, name));
        frame.inlined_into = outer;
        outer = builder_frame(builder, frame);
        symbol = end ? end + strlen(separator) : NULL;
    }
    return outer;
}

static frame_id name_frame(struct chain *chain, module_id module, const char *symbol)
{
    struct builder *builder = chain->builder;
    const struct module *row = &builder->profile->modules.items[module];
    if (strcmp(symbol, "[unknown]") == 0) {
        const char *name = profile_string(builder->profile, row->name);
        chain->scratch.size = 0;
        buffer_printf(&chain->scratch, name[0] == '[' ? "%s" : "[%s]", name);
        return module
                   ? frame_of_function(builder, function_standing_for(builder, module,
                                                                      buffer_text(&chain->scratch)))
                   : 0;
    }
    if (row->kind == MODULE_JIT || runtime_info_of_jit_name(symbol))
        return name_jit_frame(builder, module, symbol);
    return frame_of_function(
        builder,
        function_of_printed_name(builder, module ? module : import_module(builder, ""), symbol));
}

static string_id start_text(struct builder *builder, uint32_t start)
{
    char text[16];
    snprintf(text, sizeof text, "0x%03x", start);
    return builder_string(builder, text);
}

/* perf prints overloads and static functions under one name, so only their start addresses
 * distinguish them. */
static frame_id frame_at_start(struct chain *chain, uint64_t key, frame_id first, uint32_t start)
{
    struct builder *builder = chain->builder;
    uint32_t first_start = map_get(&chain->first_start_by_symbol, key);
    if (first_start == MAP_ABSENT)
        builder->failed |= !map_put(&chain->first_start_by_symbol, key, start);
    struct frame frame = builder->profile->frames.items[first];
    struct function *function = &builder->profile->functions.items[frame.function];
    if (first_start == MAP_ABSENT || first_start == start || !frame.function ||
        (function->flags & FUNCTION_UNNAMED) ||
        builder->profile->modules.items[function->module].kind == MODULE_JIT)
        return first;
    if (!function->defined_at)
        function->defined_at = start_text(builder, first_start);
    struct function other = *function;
    other.defined_at = start_text(builder, start);
    frame.function = builder_function(builder, other);
    return builder_frame(builder, frame);
}

static frame_id frame_of(struct chain *chain, module_id module, const struct known_frame *known)
{
    struct builder *builder = chain->builder;
    if (!known->symbol)
        return frame_of_function(builder, import_unnamed_function(builder, module, known->address));
    uint64_t key = pair_key(module, known->symbol);
    frame_id frame = map_get(&chain->frame_by_symbol, key);
    if (frame == MAP_ABSENT) {
        frame = name_frame(chain, module, profile_string(builder->profile, known->symbol));
        builder->failed |= chain->scratch.failed || !map_put(&chain->frame_by_symbol, key, frame);
    }
    return known->has_start ? frame_at_start(chain, key, frame, known->start) : frame;
}

/* The links from `first` to `last` are one address: inlined functions, and then the function that
 * contains them, which is the only one that names the module. */
static location_id location_of(struct chain *chain, size_t first, size_t last)
{
    struct builder *builder = chain->builder;
    const struct chain_link *links = chain->links.items;
    struct known_frame *physical = &chain->known.items[links[last].known];
    bool is_plain = first == last && !links[last].file;
    if (is_plain && physical->location)
        return physical->location;
    frame_id outer = 0;
    for (size_t i = last + 1; i-- > first;) {
        frame_id named = frame_of(chain, physical->module, &chain->known.items[links[i].known]);
        struct frame frame = builder->profile->frames.items[named];
        if (links[i].file) {
            frame.file = links[i].file;
            frame.line = links[i].line;
        }
        frame.inlined_into = outer ? outer : frame.inlined_into;
        outer = builder_frame(builder, frame);
    }
    location_id location = import_location(builder, outer);
    physical->location = is_plain ? location : physical->location;
    return location;
}

static uint64_t address_at(const struct chain *chain, size_t link)
{
    return chain->known.items[chain->links.items[link].known].address;
}

stack_id chain_take_stack(struct chain *chain)
{
    stack_id stack = 0;
    while (chain->links.count) {
        size_t last = chain->links.count - 1, first = last;
        while (first && last - first + 1 < IMPORT_MAX_INLINES &&
               chain->links.items[first - 1].inlined &&
               address_at(chain, first - 1) == address_at(chain, last))
            first--;
        stack = builder_stack(chain->builder, stack, location_of(chain, first, last));
        chain->links.count = first;
    }
    return stack;
}
