#include "collector/code/kernel_code.h"

#include "collector/symbols/naming.h"
#include "core/base/io.h"

static void load(struct kernel_code *kernel, struct builder *builder)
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
    kernel->loaded = true;
}

static module_id module_named(struct builder *builder, const char *name)
{
    string_id text = builder_string(builder, name);
    return builder_module(builder, (struct module){ text, text, 0, MODULE_KERNEL });
}

static location_id name_address(struct kernel_code *kernel, struct builder *builder,
                                uint64_t address)
{
    const struct kernel_symbol *symbol = kernel_symbols_find(&kernel->symbols, address);
    const struct interned *names = kernel->symbols.names.entries.items;
    struct location location = { 0 };
    function_id function;
    if (symbol) {
        const struct kernel_module *module = &kernel->symbols.modules.items[symbol->module];
        location.address = address - module->start;
        location.module = module_named(builder, names[module->name].bytes);
        function = function_of_symbol(builder, location.module, names[symbol->name].bytes);
    } else {
        location.module = module_named(builder, "[kernel]");
        function = function_standing_for(builder, location.module, "[kernel]");
    }
    location.frame = frame_of_function(builder, function);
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

void kernel_code_free(struct kernel_code *kernel)
{
    kernel_symbols_free(&kernel->symbols);
    map_free(&kernel->location_by_address);
}
