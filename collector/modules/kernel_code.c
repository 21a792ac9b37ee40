#include "collector/modules/kernel_code.h"

#include "core/names/demangle.h"
#include "core/profile/naming.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void kernel_code_load(struct kernel_code *kernel, struct builder *builder)
{
    if (!kernel->loaded)
        host_load_kernel_symbols(kernel->host, &kernel->symbols, builder);
    kernel->loaded = true;
}

/* A cached table lacks code that comes and goes, so the first miss reads the kernel's own list. */
static void load_for_address(struct kernel_code *kernel, struct builder *builder, uint64_t address)
{
    kernel_code_load(kernel, builder);
    if (kernel->symbols.is_cached && address && !kernel_symbols_find(&kernel->symbols, address))
        host_load_kernel_symbols(kernel->host, &kernel->symbols, builder);
}

static module_id module_named(struct builder *builder, const char *name)
{
    string_id text = builder_string(builder, name);
    return builder_module(builder,
                          (struct module){ .name = text, .path = text, .kind = MODULE_KERNEL });
}

/* kallsyms names no files, so static functions with one name are distinguished by their offsets. */
static string_id definition_of(struct kernel_symbols *table, struct builder *builder,
                               const struct kernel_place *place)
{
    size_t length;
    const char *suffix = private_suffix(place->function, &length);
    if (length)
        return builder_bytes(builder, suffix + 1, length - 1);
    const struct kernel_symbol *own = place->symbol, *other = NULL;
    if (!own)
        return 0;
    do
        other = kernel_symbols_next_named(table, place->function, strlen(place->function), other);
    while (other && (other == own || other->module != own->module));
    if (!other)
        return 0;
    char offset[24];
    snprintf(offset, sizeof offset, "0x%" PRIx64,
             own->start - table->modules.items[own->module].start);
    return builder_string(builder, offset);
}

static location_id symbolize_address(struct kernel_code *kernel, struct builder *builder,
                                     uint64_t address)
{
    struct kernel_place place = host_find_kernel_address(kernel->host, &kernel->symbols, address);
    const char *module = place.module ? place.module : "[kernel]";
    struct location location = { place.offset, module_named(builder, module) };
    struct function function = { .module = location.module };
    kernel->saw_unknown_code |= !place.function && kernel->symbols.symbols.count;
    if (place.function)
        function.defined_at = definition_of(&kernel->symbols, builder, &place);
    location.frame = frame_of_function(
        builder, place.function ? function_named_by_symbol(builder, function, place.function)
                                : function_standing_for(builder, location.module, module));
    return builder_location(builder, location);
}

location_id kernel_code_location(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t address)
{
    location_id location = map_get(&kernel->location_by_address, address);
    if (location != MAP_ABSENT)
        return location;
    load_for_address(kernel, builder, address);
    if (builder->failed)
        return 0;
    location = symbolize_address(kernel, builder, address);
    builder->failed |= !map_put(&kernel->location_by_address, address, location);
    return location;
}

/* If several symbols have the name, returns the one whose size is nearest. */
static const struct kernel_symbol *symbol_named(struct kernel_symbols *table, const char *name,
                                                size_t length, uint64_t size)
{
    const struct kernel_symbol *best = NULL;
    uint64_t min_spare = 0;
    for (const struct kernel_symbol *symbol = kernel_symbols_next_named(table, name, length, NULL);
         symbol; symbol = kernel_symbols_next_named(table, name, length, symbol)) {
        uint64_t end = symbol != &vec_last(&table->symbols) ? symbol[1].start : UINT64_MAX;
        uint64_t spare = end - symbol->start - size; /* huge if it is too small */
        if (!best || spare < min_spare) {
            best = symbol;
            min_spare = spare;
        }
    }
    if (best)
        return best;
    /* The kernel may print a system call's 32-bit alias, which the table leaves out. */
    static const char alias[] = "__ia32_";
    size_t skipped = sizeof alias - 1;
    if (length < skipped || memcmp(name, alias, skipped) != 0)
        return NULL;
    char native[128];
    snprintf(native, sizeof native, "__x64_%.*s", (int)(length - skipped), name + skipped);
    return symbol_named(table, native, strlen(native), size);
}

/* A line is "[<0>] NAME+0xOFFSET/0xSIZE". Two functions with the same name and size cannot be
 * distinguished. */
location_id kernel_code_printed_location(struct kernel_code *kernel, struct builder *builder,
                                         const char *line, size_t length)
{
    kernel_code_load(kernel, builder);
    const char *space = memchr(line, ' ', length), *plus = memchr(line, '+', length);
    const char *slash = memchr(line, '/', length);
    const struct kernel_symbol *symbol = NULL;
    if (space && plus > space && !builder->failed) {
        size_t name_length = (size_t)(plus - space - 1);
        uint64_t size = slash ? strtoull(slash + 1, NULL, 16) : 0;
        symbol = symbol_named(&kernel->symbols, space + 1, name_length, size);
        if (!symbol && kernel->symbols.is_cached) {
            host_load_kernel_symbols(kernel->host, &kernel->symbols, builder);
            return kernel_code_printed_location(kernel, builder, line, length);
        }
    }
    uint64_t address = symbol ? symbol->start + strtoull(plus, NULL, 16) - 1 : 0;
    if (symbol && kernel_symbols_find(&kernel->symbols, address) != symbol)
        address = symbol->start;
    return kernel_code_location(kernel, builder, address);
}

const char *kernel_code_function(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t *address)
{
    load_for_address(kernel, builder, *address);
    if (builder->failed)
        return NULL;
    struct kernel_place place = host_find_kernel_address(kernel->host, &kernel->symbols, *address);
    if (!place.symbol)
        return NULL;
    uint64_t module_start = kernel->symbols.modules.items[place.symbol->module].start;
    *address -= place.offset - (place.symbol->start - module_start);
    return place.function;
}

void kernel_code_refresh(struct kernel_code *kernel)
{
    if (!kernel->saw_unknown_code)
        return;
    kernel_code_free(kernel);
    *kernel = (struct kernel_code){ kernel->host };
}

void kernel_code_add_record(struct kernel_code *kernel, const struct record *record)
{
    host_add_kernel_record(kernel->host, record);
    map_free(&kernel->location_by_address);
}

void kernel_code_free(struct kernel_code *kernel)
{
    kernel_symbols_free(&kernel->symbols);
    map_free(&kernel->location_by_address);
}
