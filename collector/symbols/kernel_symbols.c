#include "collector/symbols/kernel_symbols.h"

#include "core/base/io.h"

#include <string.h>

/* kallsyms has no sizes, and code that is loaded later may follow any function. */
enum { MAX_FUNCTION_SIZE = 128 << 10 };

static uint32_t add_name(struct kernel_symbols *table, const char *text, size_t length)
{
    uint32_t id = (uint32_t)table->names.entries.count;
    return interner_append(&table->names, text, length) ? id : MAP_ABSENT;
}

static bool is_text(const char *text, size_t length, const char *wanted)
{
    return strlen(wanted) == length && memcmp(text, wanted, length) == 0;
}

static uint32_t module_named(struct kernel_symbols *table, const char *name, size_t length)
{
    for (size_t i = table->modules.count; i-- > 0;)
        if (is_text(name, length, table->names.entries.items[table->modules.items[i].name].bytes))
            return (uint32_t)i;
    struct kernel_module module = { add_name(table, name, length), UINT64_MAX, UINT64_MAX };
    if (module.name == MAP_ABSENT || !vec_push(&table->modules, module))
        return MAP_ABSENT;
    return (uint32_t)table->modules.count - 1;
}

static bool ends_code(const char *name, size_t length)
{
    return is_text(name, length, "_etext") || is_text(name, length, "_einittext");
}

/* A system call's 32-bit entry, and a name for start-up code, would mislead. */
static bool is_misleading_alias(const char *name)
{
    return strncmp(name, "__ia32_", 7) == 0 || strncmp(name, "__pi_", 5) == 0;
}

/* Several times as fast as strtoull, which matters over 100,000 lines. */
static uint64_t parse_hex(const char *text, const char **after)
{
    uint64_t value = 0;
    for (; *text > ' '; text++)
        value = value << 4 | (uint64_t)((*text & 15) + (*text >> 6) * 9);
    *after = text;
    return value;
}

/* A line is "ADDRESS TYPE NAME", then a tab and "[MODULE]" outside the kernel proper. */
static bool add_line(struct kernel_symbols *table, const char *line, const char *end)
{
    const char *after;
    struct kernel_symbol symbol = { parse_hex(line, &after), MAP_ABSENT, 0 };
    if (symbol.start == 0 || end - after < 4)
        return true;
    const char *name = after + 3, *tab = memchr(name, '\t', (size_t)(end - name));
    size_t length = (size_t)((tab ? tab : end) - name);
    int type = after[1] | ('a' ^ 'A');
    bool is_code = (type == 't' || type == 'w') && !ends_code(name, length);
    /* The padding before each function, and the mapping symbols of Arm. */
    if (strncmp(name, "__pfx_", 6) == 0 || name[0] == '$')
        return true;
    if (is_code) {
        symbol.name = add_name(table, name, length);
        symbol.module = tab ? module_named(table, tab + 1, (size_t)(end - tab - 1)) : 0;
        if (symbol.name == MAP_ABSENT || symbol.module == MAP_ABSENT)
            return false;
        struct kernel_module *module = &table->modules.items[symbol.module];
        module->start = MIN(module->start, symbol.start);
    }
    if (table->symbols.count == 0 || vec_last(&table->symbols).start != symbol.start)
        return vec_push(&table->symbols, symbol);
    uint32_t earlier = vec_last(&table->symbols).name;
    if (earlier == MAP_ABSENT ||
        (is_code && is_misleading_alias(table->names.entries.items[earlier].bytes)))
        vec_last(&table->symbols) = symbol;
    return true;
}

/* A line is "NAME SIZE USERS DEPENDENCIES STATE 0xADDRESS". */
static void bound_module(struct kernel_symbols *table, const char *line, const char *end)
{
    size_t length = strcspn(line, " \n");
    const char *address = memmem(line, (size_t)(end - line), " 0x", 3);
    uint64_t start = address ? strtoull(address, NULL, 16) : 0;
    vec_each(module, &table->modules) {
        const struct interned *name = &table->names.entries.items[module->name];
        if (start && name->size == length + 2 && memcmp(name->bytes + 1, line, length) == 0)
            module->end = start + strtoull(line + length, NULL, 10);
    }
}

static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->name, a->name);
}

/* The kernel lists its own symbols in order, so usually only those of modules need sorting. */
static void sort_symbols(struct kernel_symbols *table)
{
    struct kernel_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count, ordered = MIN(count, (size_t)1);
    while (ordered < count && compare_symbols(&symbols[ordered - 1], &symbols[ordered]) <= 0)
        ordered++;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = ordered; i < count; i++)
        lowest = MIN(lowest, symbols[i].start);
    while (ordered > 0 && symbols[ordered - 1].start >= lowest)
        ordered--;
    if (ordered < count)
        qsort(symbols + ordered, count - ordered, sizeof *symbols, compare_symbols);
}

static bool begin(struct kernel_symbols *table)
{
    return module_named(table, KERNEL_PATH, strlen(KERNEL_PATH)) != MAP_ABSENT;
}

/* Returns what follows the last complete line, or NULL if memory runs out. */
static const char *add_lines(struct kernel_symbols *table, const char *line)
{
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        if (!add_line(table, line, end))
            return NULL;
    return line;
}

static void finish(struct kernel_symbols *table, const char *modules)
{
    for (const char *line = modules, *end; (end = strchr(line, '\n')); line = end + 1)
        bound_module(table, line, end);
    /* Of several names for one address, the first listed sorts last and is the one found. */
    sort_symbols(table);
}

bool kernel_symbols_parse(struct kernel_symbols *table, const char *kallsyms, const char *modules)
{
    if (!begin(table) || !add_lines(table, kallsyms))
        return false;
    finish(table, modules);
    return true;
}

bool kernel_symbols_read(struct kernel_symbols *table, int kallsyms_fd, const char *modules)
{
    enum { CHUNK_SIZE = 32 << 10 };
    if (!begin(table))
        return false;
    SCOPED(buffer_free) struct buffer chunk = { 0 };
    ssize_t got;
    while ((got = read_some(kallsyms_fd, &chunk, CHUNK_SIZE)) > 0) {
        const char *text = buffer_text(&chunk), *rest = add_lines(table, text);
        if (!rest || chunk.failed)
            return false;
        buffer_consume(&chunk, (size_t)(rest - text));
    }
    /* With an incomplete list, a function would seem to extend over those that are missing. */
    if (got < 0)
        table->symbols.count = 0;
    finish(table, modules);
    return !chunk.failed;
}

void kernel_symbols_free(struct kernel_symbols *table)
{
    vec_free(&table->symbols);
    vec_free(&table->modules);
    interner_free(&table->names);
    vec_free(&table->first_in_bucket);
    vec_free(&table->next_in_bucket);
    table->is_cached = false;
}

const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *table,
                                                uint64_t address)
{
    size_t above = vec_upper_bound(&table->symbols, start, address);
    const struct kernel_symbol *symbol = above ? &table->symbols.items[above - 1] : NULL;
    if (!symbol || symbol->name == MAP_ABSENT || address - symbol->start >= MAX_FUNCTION_SIZE)
        return NULL;
    return address < table->modules.items[symbol->module].end ? symbol : NULL;
}

/* Few enough that the buckets stay in the cache while 100,000 symbols or more are added. */
enum { NAME_BUCKETS = 1 << 15 };

static bool index_names(struct kernel_symbols *table)
{
    if (!vec_resize(&table->next_in_bucket, table->symbols.count) ||
        !vec_resize(&table->first_in_bucket, NAME_BUCKETS))
        return false;
    for (uint32_t i = (uint32_t)table->symbols.count; i-- > 0;) {
        uint32_t id = table->symbols.items[i].name;
        if (id == MAP_ABSENT)
            continue;
        const struct interned *name = &table->names.entries.items[id];
        uint32_t *first =
            &table->first_in_bucket.items[hash_bytes(name->bytes, name->size) % NAME_BUCKETS];
        table->next_in_bucket.items[i] = *first;
        *first = i + 1;
    }
    return true;
}

const struct kernel_symbol *kernel_symbols_next_named(struct kernel_symbols *table,
                                                      const char *name, size_t length,
                                                      const struct kernel_symbol *previous)
{
    if (!table->first_in_bucket.count && !index_names(table))
        return NULL;
    uint32_t entry = previous
                         ? table->next_in_bucket.items[previous - table->symbols.items]
                         : table->first_in_bucket.items[hash_bytes(name, length) % NAME_BUCKETS];
    for (; entry; entry = table->next_in_bucket.items[entry - 1]) {
        const struct kernel_symbol *symbol = &table->symbols.items[entry - 1];
        if (is_text(name, length, table->names.entries.items[symbol->name].bytes))
            return symbol;
    }
    return NULL;
}

struct kernel_place kernel_symbols_place(const struct kernel_symbols *table, uint64_t address)
{
    const struct kernel_symbol *symbol = kernel_symbols_find(table, address);
    if (!symbol)
        return (struct kernel_place){ 0 };
    const struct kernel_module *module = &table->modules.items[symbol->module];
    const struct interned *names = table->names.entries.items;
    return (struct kernel_place){ .module = names[module->name].bytes,
                                  .function = names[symbol->name].bytes,
                                  .offset = address - module->start,
                                  .symbol = symbol };
}
