#include "collector/code/kernel_code.h"

#include "collector/symbols/naming.h"
#include "core/base/io.h"

static void load_running(struct kernel_code *kernel, struct builder *builder)
{
    SCOPED(buffer_free) struct buffer kallsyms = { 0 }, modules = { 0 };
    if (!read_file(&kallsyms, "/proc/kallsyms"))
        kallsyms.size = 0;
    if (!read_file(&modules, "/proc/modules"))
        modules.size = 0;
    if (!kernel_symbols_parse(&kernel->symbols, buffer_text(&kallsyms), buffer_text(&modules)))
        builder->failed = true;
    else if (kernel->symbols.symbols.count == 0)
        builder_notice(builder, "kallsyms",
                       "Kernel frames have no names, because /proc/kallsyms hides its addresses.",
                       "Record as root, with kernel.kptr_restrict at 0 or 1.");
}

static void load(struct kernel_code *kernel, struct builder *builder)
{
    if (kernel->saved.origin)
        saved_kernel_load(&kernel->saved, &kernel->symbols, builder);
    else
        load_running(kernel, builder);
    kernel->loaded = true;
}

static module_id module_named(struct builder *builder, const char *name)
{
    string_id text = builder_string(builder, name);
    return builder_module(builder, (struct module){ text, text, 0, MODULE_KERNEL });
}

static struct kernel_place place_of(const struct kernel_code *kernel, uint64_t address)
{
    return kernel->saved.origin ? saved_kernel_place(&kernel->saved, &kernel->symbols, address)
                                : kernel_symbols_place(&kernel->symbols, address);
}

static location_id name_address(struct kernel_code *kernel, struct builder *builder,
                                uint64_t address)
{
    struct kernel_place place = place_of(kernel, address);
    const char *module = place.module ? place.module : "[kernel]";
    struct location location = { place.offset, module_named(builder, module) };
    location.frame = frame_of_function(
        builder, place.function ? function_of_symbol(builder, location.module, place.function)
                                : function_standing_for(builder, location.module, module));
    return builder_location(builder, location);
}

location_id kernel_code_location(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t address)
{
    location_id location = map_get(&kernel->location_by_address, address);
    if (location != MAP_ABSENT)
        return location;
    if (!kernel->loaded)
        load(kernel, builder);
    if (builder->failed)
        return 0;
    location = name_address(kernel, builder, address);
    builder->failed |= !map_put(&kernel->location_by_address, address, location);
    return location;
}

const char *kernel_code_function(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t *address)
{
    if (!kernel->loaded)
        load(kernel, builder);
    const char *name = builder->failed ? NULL : place_of(kernel, *address).function;
    uint64_t listed_at = *address + kernel->saved.slide;
    const struct kernel_symbol *symbol =
        name ? kernel_symbols_find(&kernel->symbols, listed_at) : NULL;
    /* A module of a saved kernel may have moved by another amount. */
    if (!symbol || name != kernel->symbols.names.entries.items[symbol->name].bytes)
        return NULL;
    *address -= listed_at - symbol->start;
    return name;
}

void kernel_code_note(struct kernel_code *kernel, const struct record *record)
{
    if (!kernel->saved.origin)
        return;
    saved_kernel_note(&kernel->saved, record);
    map_free(&kernel->location_by_address);
}

void kernel_code_free(struct kernel_code *kernel)
{
    saved_kernel_free(&kernel->saved);
    kernel_symbols_free(&kernel->symbols);
    map_free(&kernel->location_by_address);
}
