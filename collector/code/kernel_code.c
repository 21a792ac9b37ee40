#include "collector/code/kernel_code.h"

#include "collector/events/access.h"
#include "collector/symbols/naming.h"
#include "core/base/io.h"
#include "core/names/demangle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void notice_hidden_addresses(struct builder *builder)
{
    char remedy[sizeof(struct remedy)];
    snprintf(remedy, sizeof remedy, "To name them, %s.", remedy_for_kernel_names().text);
    builder_notice(builder, "kallsyms",
                   "Kernel frames have no names, because /proc/kallsyms hides its addresses.",
                   remedy);
}

static void load_running(struct kernel_code *kernel, struct builder *builder)
{
    SCOPED(buffer_free) struct buffer modules = { 0 };
    SCOPED(close_fd) int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (!read_file(&modules, "/proc/modules"))
        modules.size = 0;
    if (!kernel_symbols_read(&kernel->symbols, kallsyms, buffer_text(&modules)))
        builder->failed = true;
    else if (kernel->symbols.symbols.count == 0)
        notice_hidden_addresses(builder);
}

void kernel_code_load(struct kernel_code *kernel, struct builder *builder)
{
    if (kernel->loaded)
        return;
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

/* The lowest symbol of this name, from which `next_namesake` leads to the others; or MAP_ABSENT. */
static uint32_t first_named(struct kernel_code *kernel, struct builder *builder, const char *name,
                            size_t length)
{
    const struct kernel_symbols *table = &kernel->symbols;
    if (!kernel->next_namesake.count) {
        builder->failed |= !vec_resize(&kernel->next_namesake, table->symbols.count);
        for (uint32_t i = (uint32_t)kernel->next_namesake.count; i-- > 0;) {
            uint32_t id = table->symbols.items[i].name;
            if (id == MAP_ABSENT)
                continue;
            const struct interned *text = &table->names.entries.items[id];
            uint64_t hash = hash_bytes(text->bytes, text->size);
            kernel->next_namesake.items[i] = map_get(&kernel->symbol_by_name, hash);
            builder->failed |= !map_put(&kernel->symbol_by_name, hash, i);
        }
    }
    return map_get(&kernel->symbol_by_name, hash_bytes(name, length));
}

/* kallsyms names no files, so static functions of one name are told apart by their offsets. */
static string_id definition_of(struct kernel_code *kernel, struct builder *builder,
                               const char *name)
{
    const struct kernel_symbols *table = &kernel->symbols;
    const struct kernel_symbol *own = NULL;
    size_t length, in_module = 0;
    const char *suffix = private_suffix(name, &length);
    if (length)
        return builder_bytes(builder, suffix + 1, length - 1);
    uint32_t first = first_named(kernel, builder, name, strlen(name));
    for (uint32_t i = first; i != MAP_ABSENT; i = kernel->next_namesake.items[i])
        if (table->names.entries.items[table->symbols.items[i].name].bytes == name)
            own = &table->symbols.items[i];
    for (uint32_t i = first; own && i != MAP_ABSENT; i = kernel->next_namesake.items[i])
        in_module += table->symbols.items[i].module == own->module;
    if (in_module < 2)
        return 0;
    char offset[24];
    snprintf(offset, sizeof offset, "0x%" PRIx64,
             own->start - table->modules.items[own->module].start);
    return builder_string(builder, offset);
}

static location_id name_address(struct kernel_code *kernel, struct builder *builder,
                                uint64_t address)
{
    struct kernel_place place = place_of(kernel, address);
    const char *module = place.module ? place.module : "[kernel]";
    struct location location = { place.offset, module_named(builder, module) };
    struct function function = { .module = location.module };
    if (place.function)
        function.defined_at = definition_of(kernel, builder, place.function);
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
    kernel_code_load(kernel, builder);
    if (builder->failed)
        return 0;
    location = name_address(kernel, builder, address);
    builder->failed |= !map_put(&kernel->location_by_address, address, location);
    return location;
}

/* Of several with the name, the one whose size is nearest. */
static const struct kernel_symbol *symbol_named(struct kernel_code *kernel, struct builder *builder,
                                                const char *name, size_t length, uint64_t size)
{
    const struct kernel_symbols *table = &kernel->symbols;
    const struct kernel_symbol *best = NULL;
    uint64_t least_spare = 0;
    for (uint32_t i = first_named(kernel, builder, name, length); i != MAP_ABSENT;
         i = kernel->next_namesake.items[i]) {
        const struct kernel_symbol *symbol = &table->symbols.items[i];
        uint64_t end = i + 1 < table->symbols.count ? symbol[1].start : UINT64_MAX;
        uint64_t spare = end - symbol->start - size; /* huge if it is too small */
        if (!best || spare < least_spare) {
            best = symbol;
            least_spare = spare;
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
    return symbol_named(kernel, builder, native, strlen(native), size);
}

/* "[<0>] NAME+0xOFFSET/0xSIZE". Of two functions with one name and size, the other may be meant. */
location_id kernel_code_printed_location(struct kernel_code *kernel, struct builder *builder,
                                         const char *line, size_t length)
{
    kernel_code_load(kernel, builder);
    const char *space = memchr(line, ' ', length), *plus = memchr(line, '+', length);
    const char *slash = memchr(line, '/', length);
    const struct kernel_symbol *symbol =
        space && plus > space && !builder->failed
            ? symbol_named(kernel, builder, space + 1, (size_t)(plus - space - 1),
                           slash ? strtoull(slash + 1, NULL, 16) : 0)
            : NULL;
    uint64_t address = symbol ? symbol->start + strtoull(plus, NULL, 16) - 1 : 0;
    if (symbol && kernel_symbols_find(&kernel->symbols, address) != symbol)
        address = symbol->start;
    return kernel_code_location(kernel, builder, address);
}

const char *kernel_code_function(struct kernel_code *kernel, struct builder *builder,
                                 uint64_t *address)
{
    kernel_code_load(kernel, builder);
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
    map_free(&kernel->symbol_by_name);
    vec_free(&kernel->next_namesake);
    map_free(&kernel->location_by_address);
}
