#include "collector/symbols/elf/name_collisions.h"

#include "core/names/demangle.h"

#include <inttypes.h>

void name_collisions_free(struct name_collisions *index)
{
    map_free(&index->first_by_name);
    vec_free(&index->next);
}

static uint64_t name_hash(const char *symbol)
{
    return hash_bytes(symbol, linkage_name_length(symbol));
}

/* Returns the lowest symbol with the linkage name, or MAP_ABSENT. */
static uint32_t first_named(struct name_collisions *index, const symbol_table *table,
                            const char *name, bool *failed)
{
    if (index->next.count != table->count) {
        *failed |= !vec_resize(&index->next, table->count);
        for (uint32_t i = (uint32_t)index->next.count; i-- > 0;) {
            uint64_t hash = name_hash(table->items[i].name);
            index->next.items[i] = map_get(&index->first_by_name, hash);
            *failed |= !map_put(&index->first_by_name, hash, i);
        }
    }
    return map_get(&index->first_by_name, name_hash(name));
}

static bool has_same_owner(const struct symbol *a, const struct symbol *b)
{
    size_t a_length, b_length;
    const char *a_suffix = private_suffix(a->name, &a_length);
    const char *b_suffix = private_suffix(b->name, &b_length);
    if (a_length || b_length)
        return a_length == b_length && memcmp(a_suffix, b_suffix, a_length) == 0;
    return a->unit_number == b->unit_number;
}

static bool is_cold_part(const struct symbol *symbol)
{
    return strstr(symbol->name + linkage_name_length(symbol->name), ".cold") != NULL;
}

static bool is_clone(const struct symbol *symbol)
{
    size_t private_length;
    private_suffix(symbol->name, &private_length);
    return linkage_name_length(symbol->name) + private_length < strcspn(symbol->name, "@");
}

/* The result of comparing one symbol with all others that have its linkage name. */
struct comparison {
    const struct symbol *lowest_own; /* that is not a .cold part */
    bool has_own_original, has_global, has_duplicate, has_other_owner,
        has_other_owner_with_file_name;
};

static void compare_with(struct comparison *comparison, const struct symbol *symbol,
                         const struct symbol *other)
{
    bool is_own = has_same_owner(symbol, other);
    comparison->has_duplicate |=
        is_own && other != symbol && strcmp(other->name, symbol->name) == 0;
    if (is_cold_part(other))
        return;
    if (is_own) {
        comparison->lowest_own = comparison->lowest_own ? comparison->lowest_own : other;
        comparison->has_own_original |= !is_clone(other);
        return;
    }
    comparison->has_other_owner = true;
    comparison->has_global |= !other->unit && !is_clone(other);
    comparison->has_other_owner_with_file_name |=
        symbol->unit && other->unit && strcmp(symbol->unit, other->unit) == 0;
}

void name_collisions_describe(struct name_collisions *index, const symbol_table *table,
                              const struct symbol *symbol, struct buffer *out)
{
    if (!symbol->is_static && !strstr(symbol->name, ".lto_priv.") &&
        !strstr(symbol->name, ".llvm."))
        return;
    struct comparison comparison = { 0 };
    for (uint32_t i = first_named(index, table, symbol->name, &out->failed); i != MAP_ABSENT;
         i = index->next.items[i])
        compare_with(&comparison, symbol, &table->items[i]);
    size_t suffix_length;
    const char *suffix = private_suffix(symbol->name, &suffix_length);
    /* The clones of a global function are local symbols. */
    bool is_of_global = !suffix_length && !comparison.has_own_original && comparison.has_global;
    if (comparison.has_duplicate)
        buffer_printf(out, "0x%" PRIx64, symbol->start);
    else if (!comparison.has_other_owner || !comparison.lowest_own || is_of_global)
        return;
    else if (suffix_length)
        buffer_add(out, suffix + 1, suffix_length - 1);
    else if (comparison.has_other_owner_with_file_name)
        buffer_printf(out, "%s 0x%" PRIx64, symbol->unit, comparison.lowest_own->start);
    else if (symbol->unit)
        buffer_add_text(out, symbol->unit);
}

const struct symbol *name_collisions_find_plain(struct name_collisions *index,
                                                const symbol_table *table, const char *linkage_name,
                                                struct buffer *scratch)
{
    /* A name with many symbols is a static function from a header, which has no such symbol. */
    enum { MAX_TRIED = 16 };
    uint32_t i = first_named(index, table, linkage_name, &scratch->failed);
    for (int tried = 0; i != MAP_ABSENT && tried < MAX_TRIED; i = index->next.items[i], tried++) {
        scratch->size = 0;
        name_collisions_describe(index, table, &table->items[i], scratch);
        if (!scratch->size)
            return &table->items[i];
    }
    return NULL;
}
