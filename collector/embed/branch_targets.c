#include "collector/embed/branch_targets.h"

#include "collector/symbols/elf/relocations.h"
#include "core/names/demangle.h"
#include "core/profile/code_index.h"
#include "core/profile/naming.h"

struct branch_target {
    uint64_t address;
    module_id module;
    bool is_slot;
};

bool branch_targets_add(struct branch_targets *targets, module_id module,
                        const struct machine_code *code, const struct listing *listing)
{
    vec_each(instruction, &listing->instructions) {
        uint64_t address = instruction->target, key = hash_mix(address, module);
        if (!address || address - code->address < code->size ||
            map_get(&targets->seen, key) != MAP_ABSENT)
            continue;
        struct branch_target target = { address, module, instruction->target_is_slot };
        if (!map_put(&targets->seen, key, 0) || !vec_push(&targets->all, target))
            return false;
    }
    return true;
}

/* Returns 0 if the function is unknown. */
static function_id function_at(struct builder *builder, const struct module_files *files,
                               module_id module, uint64_t address)
{
    struct runtime_function known;
    if (runtime_binary_find(files->runtime, address, &known))
        return function_of_text(builder, module, known.name, known.name);
    struct found_function found = binary_symbols_find(files->symbols, address);
    if (found.symbol)
        return binary_symbols_function(files->symbols, builder, module, found.symbol);
    return found.end > found.start ? function_without_name(builder, module, found.start) : 0;
}

static function_id function_in_slot(struct builder *builder, const struct module_files *files,
                                    module_id module, const struct relocation *slot)
{
    if (!slot->symbol[0])
        return slot->address ? function_at(builder, files, module, slot->address) : 0;
    SCOPED(buffer_free) struct buffer linkage_name = { 0 };
    SCOPED(buffer_free) struct buffer name = { 0 };
    buffer_add(&linkage_name, slot->symbol, strcspn(slot->symbol, "@"));
    demangle_plain(&name, buffer_text(&linkage_name));
    buffer_add_text(&linkage_name, "@got");
    buffer_add_text(&name, "@got");
    builder->failed |= linkage_name.failed || name.failed;
    return function_of_text(builder, module, buffer_text(&linkage_name), buffer_text(&name));
}

static void label(struct builder *builder, module_id module, uint64_t address, function_id function)
{
    if (function)
        builder_location(builder,
                         (struct location){ .address = address,
                                            .module = module,
                                            .frame = frame_of_function(builder, function) });
}

/* A slot elsewhere is a variable, which may have been set to another function since. */
static bool is_in_got(const struct elf_file *file, uint64_t address)
{
    GElf_Shdr got;
    return (elf_file_section(file, ".got", &got) && address - got.sh_addr < got.sh_size) ||
           (elf_file_section(file, ".got.plt", &got) && address - got.sh_addr < got.sh_size);
}

/* Code built with -fno-plt, as Rust's is, calls nearly everything through the GOT. */
static void name_slots(const struct branch_targets *targets, struct builder *builder,
                       const struct module_files *files, module_id module)
{
    struct relocation_walk walk = { module_binary(files) };
    for (struct relocation slot; walk.file && relocation_next(&walk, &slot);)
        if (map_get(&targets->seen, hash_mix(slot.slot, module)) != MAP_ABSENT &&
            is_in_got(walk.file, slot.slot))
            label(builder, module, slot.slot, function_in_slot(builder, files, module, &slot));
}

void branch_targets_name(struct branch_targets *targets, struct builder *builder,
                         struct module_cache *cache)
{
    SCOPED(code_index_free) struct code_index embedded = { 0 };
    SCOPED(map_free) struct map slots_named = { 0 };
    builder->failed |= !code_index_build(&embedded, builder->profile);
    vec_each(target, &targets->all) {
        module_id module = target->module;
        const struct module_files *files = module_cache_get(cache, module);
        if (builder->failed || !files || code_index_find(&embedded, module, target->address))
            continue;
        if (!target->is_slot) {
            label(builder, module, target->address,
                  function_at(builder, files, module, target->address));
        } else if (map_get(&slots_named, module) == MAP_ABSENT) {
            builder->failed |= !map_put(&slots_named, module, 0);
            name_slots(targets, builder, files, module);
        }
    }
}

void branch_targets_free(struct branch_targets *targets)
{
    vec_free(&targets->all);
    map_free(&targets->seen);
}
