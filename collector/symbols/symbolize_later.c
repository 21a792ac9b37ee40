#include "collector/symbols/symbolize_later.h"

#include "collector/symbols/binary_symbols.h"
#include "collector/symbols/dwarf/debug_info.h"
#include "core/profile/naming.h"

#include <ctype.h>

static bool is_named(const struct profile *profile, location_id location)
{
    function_id function = profile_physical_function(profile, location);
    return function && !(profile->functions.items[function].flags & FUNCTION_UNNAMED);
}

static struct frame frame_at(const struct profile *profile, location_id location)
{
    return profile->frames.items[profile->locations.items[location].frame];
}

bool list_sampled_locations(const struct profile *profile, u32_vec *sampled)
{
    SCOPED(free_pointer) bool *seen = calloc(profile->locations.count, sizeof *seen);
    if (!seen)
        return false;
    vec_each(stack, &profile->stacks) {
        if (stack->location && !seen[stack->location] && !vec_push(sampled, stack->location))
            return false;
        seen[stack->location] = true;
    }
    return true;
}

struct symbol_coverage module_symbol_coverage(const struct profile *profile, const u32_vec *sampled,
                                              module_id module)
{
    struct symbol_coverage state = { 0 };
    vec_each(id, sampled) {
        if (profile->locations.items[*id].module != module)
            continue;
        state.total++;
        state.named += is_named(profile, *id);
        state.with_lines += frame_at(profile, *id).line != 0;
    }
    return state;
}

struct build_id module_build_id(const struct profile *profile, module_id module)
{
    struct build_id id = { 0 };
    const char *text = profile_string(profile, profile->modules.items[module].build_id);
    for (; id.size < BUILD_ID_MAX && isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1]);
         text += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
    return id;
}

static void name_from_symbols(struct builder *builder, struct binary_symbols *symbols,
                              module_id module, const struct line_lookup *place)
{
    struct frame frame = frame_at(builder->profile, place->location);
    if (is_named(builder->profile, place->location) || frame.inlined_into)
        return;
    struct found_function found = binary_symbols_find(symbols, place->address);
    if (found.symbol)
        frame.function = binary_symbols_function(symbols, builder, module, found.symbol);
    else if (found.end > found.start)
        frame.function = function_without_name(builder, module, found.start);
    builder_rename(builder, place->location, builder_frame(builder, frame));
}

static bool has_less_detail(const struct profile *profile, const struct line_batch *batch,
                            const struct line_lookup *lookup)
{
    struct frame frame = frame_at(profile, lookup->location);
    if (!lookup->frame_count || (frame.line && !batch->frames.items[lookup->first_frame].line))
        return true;
    uint32_t old_inlined = 0, new_inlined = 0;
    for (; frame.inlined_into; frame = profile->frames.items[frame.inlined_into])
        old_inlined++;
    for (uint32_t i = 0; i + 1 < lookup->frame_count; i++) {
        uint32_t name = batch->frames.items[lookup->first_frame + i].linkage_name;
        new_inlined += batch->strings.entries.items[name].size > 0;
    }
    return new_inlined < old_inlined;
}

/* Returns what was wrong with the DWARF, or NULL. */
static const char *name_from_dwarf(struct builder *builder, struct line_batch *batch,
                                   const struct elf_file *file, const struct debug_search *search)
{
    struct debug_info *info = debug_info_new(file, search);
    builder->failed |= !info;
    if (info)
        debug_info_resolve(info, batch, NULL);
    debug_info_free(info);
    vec_each(lookup, &batch->lookups)
        if (!batch->failed && has_less_detail(builder->profile, batch, lookup))
            lookup->frame_count = 0;
    const char *problem = batch->problem;
    batch->problem = NULL; /* it is about these files, and not about the profile */
    line_batch_apply(batch, builder);
    return problem;
}

/* Turns offsets from the first segment into virtual addresses. Returns false if no file has one. */
static bool add_base_address(struct builder *builder, module_id module,
                             const struct binary_symbols *symbols)
{
    const struct elf_file *file = symbols->file.elf ? &symbols->file : &symbols->debug_file;
    if (!file->segments.count)
        return false;
    vec_each(location, &builder->profile->locations)
        if (location->module == module)
            location->address += file->segments.items[0].address;
    builder->profile->modules.items[module].flags &= ~(uint32_t)MODULE_BASE_OFFSETS;
    bool failed = builder->failed;
    builder_free(builder); /* its indexes know the rows by their old keys */
    builder->failed = failed;
    return true;
}

struct symbolize_result symbolize_module(struct builder *builder, module_id module,
                                         const struct search_paths *paths)
{
    const struct profile *profile = builder->profile;
    struct module row = profile->modules.items[module];
    struct build_id id = module_build_id(profile, module);
    struct debug_search search = { paths, NULL, profile_string(profile, row.path) };
    SCOPED(binary_symbols_free) struct binary_symbols symbols = { 0 };
    struct symbolize_result result = { .has_binary = find_binary(&symbols.file, &search, &id) };
    bool has_offsets = row.flags & MODULE_FILE_OFFSETS;
    /* Only the binary itself can translate file offsets to addresses. */
    if (!id.size || (has_offsets && !result.has_binary))
        return result;
    binary_symbols_load(&symbols, &search, &id);
    if (row.flags & MODULE_BASE_OFFSETS && !add_base_address(builder, module, &symbols))
        return result;

    SCOPED(line_batch_free) struct line_batch batch = { .module = module };
    SCOPED(free_pointer) bool *sampled = calloc(profile->locations.count, sizeof *sampled);
    builder->failed |= !sampled;
    for (size_t stack = 1; sampled && stack < profile->stacks.count; stack++)
        sampled[profile->stacks.items[stack].location] = true;
    for (location_id location = 1; sampled && location < profile->locations.count; location++) {
        struct line_lookup place = { profile->locations.items[location].address, location };
        if (profile->locations.items[location].module != module ||
            (has_offsets && !elf_file_address(&symbols.file, place.address, &place.address)))
            continue;
        name_from_symbols(builder, &symbols, module, &place);
        if (sampled[location] || !is_named(profile, location)) /* a call's target needs no line */
            builder->failed |= !vec_push(&batch.lookups, place);
    }
    const struct elf_file *dwarf_file = binary_symbols_dwarf_file(&symbols, "info");
    const char *problem = dwarf_file ? name_from_dwarf(builder, &batch, dwarf_file, &search) : NULL;
    result.has_symbol_table = elf_file_section(&symbols.file, ".symtab", NULL) ||
                              elf_file_section(&symbols.debug_file, ".symtab", NULL);
    result.has_dwarf = dwarf_file != NULL;
    result.problem = symbols.problem ? symbols.problem : problem;
    return result;
}
