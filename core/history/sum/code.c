/* Copies stacks, and the code and source behind them. A roll-up keeps builds apart. A merge joins
 * the builds of one name, or a week's flamegraph would have a tower for each release; it then
 * leaves out their code and source, which would be true for only some of the samples. */
#include "core/history/sum/parts.h"
#include "core/profile/merge/merge.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LISTED = 4 };

static uint64_t hash_of(const struct profile *profile, string_id id)
{
    return hash_bytes(profile_string(profile, id), profile_string_size(profile, id));
}

static bool is_same_build(struct part *part, const struct module *own, const struct module *kept)
{
    return copy_string(&part->copier, own->build_id) == kept->build_id &&
           (own->build_id || copy_string(&part->copier, own->path) == kept->path) &&
           own->flags == kept->flags;
}

static module_id map_module(struct part *part, module_id id)
{
    struct sum *sum = part->sum;
    module_id *mapped = &part->copier.ids[TABLE_MODULES].items[id];
    if (!id || *mapped)
        return *mapped;
    const struct module *module = &part->profile->modules.items[id];
    uint64_t key = hash_mix(hash_of(part->profile, module->name), module->kind);
    if (sum->options.is_rollup) /* One build has a different path in each container. */
        key = hash_mix(key + module->flags,
                       hash_of(part->profile, module->build_id ? module->build_id : module->path));
    module_id known = map_get(&sum->module_by_key, key);
    if (known == MAP_ABSENT) {
        copy_id(&part->copier, TABLE_MODULES, id);
        sum->builder.failed |=
            !map_put(&sum->module_by_key, key, *mapped) ||
            !vec_resize(&sum->mixed_modules, sum->builder.profile->modules.count);
        return *mapped;
    }
    if (!sum->builder.failed &&
        !is_same_build(part, module, &sum->builder.profile->modules.items[known]))
        sum->mixed_modules.items[known] = 1;
    *mapped = known;
    return known;
}

/* A name such as app+0x11b0 stands for different code in each build. */
static void map_function(struct part *part, function_id id)
{
    function_id *mapped = &part->copier.ids[TABLE_FUNCTIONS].items[id];
    if (!id || *mapped)
        return;
    struct function function = part->profile->functions.items[id];
    map_module(part, function.module);
    if ((function.flags & FUNCTION_UNNAMED) && !function.defined_at)
        function.defined_at = part->profile->modules.items[function.module].build_id;
    function.name = function.plain_name;
    *mapped = copy_row(&part->copier, TABLE_FUNCTIONS, &function);
}

/* Without addresses, stacks are far fewer, and those of different processes' JIT code are equal. */
static location_id map_location(struct part *part, location_id id)
{
    const struct profile *from = part->profile;
    location_id *mapped = &part->copier.ids[TABLE_LOCATIONS].items[id];
    if (!id || *mapped)
        return *mapped;
    const struct location *location = &from->locations.items[id];
    module_id module = map_module(part, location->module);
    for (frame_id frame = location->frame; frame && !part->copier.ids[TABLE_FRAMES].items[frame];
         frame = from->frames.items[frame].inlined_into)
        map_function(part, from->frames.items[frame].function);
    frame_id frame = copy_id(&part->copier, TABLE_FRAMES, location->frame);
    if (part->sum->options.form == SUM_SAMPLES ||
        from->modules.items[location->module].kind == MODULE_MARKER)
        *mapped = copy_location_as(&part->copier, id, frame);
    else
        *mapped = builder_location(
            &part->sum->builder,
            (struct location){ .module = module, .generation = frame, .frame = frame });
    return *mapped;
}

stack_id part_map_stack(struct part *part, stack_id id)
{
    const struct stack *stacks = part->profile->stacks.items;
    stack_id *mapped = part->copier.ids[TABLE_STACKS].items;
    u32_vec *pending = &part->copier.pending;
    for (; id && !mapped[id]; id = stacks[id].caller)
        part->sum->builder.failed |= !vec_push(pending, id);
    stack_id stack = mapped[id];
    while (pending->count) {
        id = pending->items[--pending->count];
        stack = builder_stack(&part->sum->builder, stack, map_location(part, stacks[id].location));
        mapped[id] = stack;
    }
    return stack;
}

/* Only a build ID tells that all inputs sampled the same code. */
static void add_code(struct part *part)
{
    struct sum *sum = part->sum;
    const struct profile *from = part->profile;
    const module_id *modules = part->copier.ids[TABLE_MODULES].items;
    bool has_new_code = false;
    vec_each(code, &from->code) {
        uint64_t place = hash_mix(code->address, modules[code->module]);
        if (!modules[code->module] || !from->modules.items[code->module].build_id ||
            map_get(&sum->code_by_place, place) != MAP_ABSENT)
            continue;
        copy_row(&part->copier, TABLE_CODE, code);
        sum->builder.failed |= !map_put(&sum->code_by_place, place, 0);
        has_new_code = true;
    }
    /* Those in no stack give code its lines and its calls their names. */
    for (location_id id = 1; has_new_code && id < from->locations.count; id++)
        if (modules[from->locations.items[id].module])
            map_location(part, id);
}

void part_add_code_and_source(struct part *part)
{
    struct sum *sum = part->sum;
    const struct profile *from = part->profile;
    if (sum->options.form == SUM_SAMPLES)
        add_code(part);
    vec_each(source, &from->sources) {
        string_id file = part->copier.strings.items[source->file];
        if (!file)
            continue; /* No kept stack runs through it. */
        uint64_t key = hash_mix(pair_key(file, source->declaration_line) + source->first_line,
                                hash_of(from, source->text));
        if (map_get(&sum->sources_by_hash, key) != MAP_ABSENT)
            continue;
        copy_row(&part->copier, TABLE_SOURCES, source);
        sum->builder.failed |= !map_put(&sum->sources_by_hash, key, 0);
    }
}

static bool is_mixed(const struct sum *sum, module_id module)
{
    return module < sum->mixed_modules.count && sum->mixed_modules.items[module];
}

/* Keeps the longest text of each function, unless its texts or its builds differ. */
static bool choose_sources(struct sum *sum)
{
    enum { DISPUTED = MAP_ABSENT - 1 };
    struct profile *profile = sum->builder.profile;
    struct source_text *sources = profile->sources.items;
    SCOPED(map_free) struct map best = { 0 };
    vec_each(frame, &profile->frames)
        if (is_mixed(sum, profile->functions.items[frame->function].module) &&
            !map_put(&best, pair_key(frame->file, frame->declaration_line), DISPUTED))
            return false;
    for (uint32_t row = 0; row < profile->sources.count; row++) {
        uint64_t place = pair_key(sources[row].file, sources[row].declaration_line);
        uint32_t rival = map_get(&best, place), winner = row;
        if (rival == DISPUTED)
            continue;
        if (rival != MAP_ABSENT && !sources_agree(profile, &sources[rival], profile, &sources[row]))
            winner = DISPUTED;
        else if (rival != MAP_ABSENT && profile_string_size(profile, sources[rival].text) >=
                                            profile_string_size(profile, sources[row].text))
            winner = rival;
        if (!map_put(&best, place, winner))
            return false;
    }
    size_t kept = 0;
    for (uint32_t row = 0; row < profile->sources.count; row++)
        if (map_get(&best, pair_key(sources[row].file, sources[row].declaration_line)) == row)
            sources[kept++] = sources[row];
    profile->sources.count = kept;
    return true;
}

static void forget_mixed_builds(struct sum *sum)
{
    struct profile *profile = sum->builder.profile;
    SCOPED(buffer_free) struct buffer text = { 0 };
    size_t count = 0;
    for (module_id id = 1; id < profile->modules.count; id++) {
        if (!is_mixed(sum, id))
            continue;
        profile->modules.items[id].build_id = 0;
        if (count++ < MAX_LISTED)
            buffer_printf(&text, "%s%.100s", count > 1 ? ", " : "There are several builds of ",
                          profile_string(profile, profile->modules.items[id].name));
    }
    if (count > MAX_LISTED)
        buffer_printf(&text, " and %zu more", count - MAX_LISTED);
    buffer_add_text(&text, ". Their functions are joined by name, without code or source.");
    sum->builder.failed |= text.failed;
    if (count)
        builder_notice(&sum->builder, HISTORY_NOTICE, buffer_text(&text),
                       "Choose one build_id, or a shorter range, to see those.");
}

void sum_finish_code(struct sum *sum)
{
    struct profile *profile = sum->builder.profile;
    size_t kept = 0;
    vec_each(code, &profile->code)
        if (!is_mixed(sum, code->module))
            profile->code.items[kept++] = *code;
    profile->code.count = kept;
    sum->builder.failed |= profile->sources.count && !choose_sources(sum);
    forget_mixed_builds(sum);
}
