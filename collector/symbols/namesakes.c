#include "collector/symbols/namesakes.h"

#include "core/names/demangle.h"

#include <inttypes.h>

void namesakes_free(struct namesakes *namesakes)
{
    map_free(&namesakes->first_by_name);
    vec_free(&namesakes->next);
}

static uint64_t name_hash(const char *symbol)
{
    return hash_bytes(symbol, linkage_name_length(symbol));
}

/* The lowest symbol with the linkage name, or MAP_ABSENT. */
static uint32_t first_named(struct namesakes *namesakes, const symbol_table *table,
                            const char *name, bool *failed)
{
    if (namesakes->next.count != table->count) {
        *failed |= !vec_resize(&namesakes->next, table->count);
        for (uint32_t i = (uint32_t)namesakes->next.count; i-- > 0;) {
            uint64_t hash = name_hash(table->items[i].name);
            namesakes->next.items[i] = map_get(&namesakes->first_by_name, hash);
            *failed |= !map_put(&namesakes->first_by_name, hash, i);
        }
    }
    return map_get(&namesakes->first_by_name, name_hash(name));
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

static bool is_cold_piece(const struct symbol *symbol)
{
    return strstr(symbol->name + linkage_name_length(symbol->name), ".cold") != NULL;
}

static bool is_clone(const struct symbol *symbol)
{
    size_t private_length;
    private_suffix(symbol->name, &private_length);
    return linkage_name_length(symbol->name) + private_length < strcspn(symbol->name, "@");
}

/* What the symbols of one linkage name say about one of them. */
struct survey {
    const struct symbol *lowest_own; /* that is no cold piece */
    bool has_own_whole, has_global, has_twin, has_rival, has_rival_in_like_file;
};

static void survey_symbol(struct survey *survey, const struct symbol *symbol,
                          const struct symbol *other)
{
    bool is_own = has_same_owner(symbol, other);
    survey->has_twin |= is_own && other != symbol && strcmp(other->name, symbol->name) == 0;
    if (is_cold_piece(other))
        return;
    if (is_own) {
        survey->lowest_own = survey->lowest_own ? survey->lowest_own : other;
        survey->has_own_whole |= !is_clone(other);
        return;
    }
    survey->has_rival = true;
    survey->has_global |= !other->unit && !is_clone(other);
    survey->has_rival_in_like_file |=
        symbol->unit && other->unit && strcmp(symbol->unit, other->unit) == 0;
}

void namesakes_describe(struct namesakes *namesakes, const symbol_table *table,
                        const struct symbol *symbol, struct buffer *out)
{
    if (!symbol->is_static && !strstr(symbol->name, ".lto_priv.") &&
        !strstr(symbol->name, ".llvm."))
        return;
    struct survey survey = { 0 };
    for (uint32_t i = first_named(namesakes, table, symbol->name, &out->failed); i != MAP_ABSENT;
         i = namesakes->next.items[i])
        survey_symbol(&survey, symbol, &table->items[i]);
    size_t suffix_length;
    const char *suffix = private_suffix(symbol->name, &suffix_length);
    /* The clones of a global function are local symbols. */
    bool is_of_global = !suffix_length && !survey.has_own_whole && survey.has_global;
    if (survey.has_twin)
        buffer_printf(out, "0x%" PRIx64, symbol->start);
    else if (!survey.has_rival || !survey.lowest_own || is_of_global)
        return;
    else if (suffix_length)
        buffer_add(out, suffix + 1, suffix_length - 1);
    else if (survey.has_rival_in_like_file)
        buffer_printf(out, "%s 0x%" PRIx64, symbol->unit, survey.lowest_own->start);
    else if (symbol->unit)
        buffer_add_text(out, symbol->unit);
}

const struct symbol *namesakes_undescribed(struct namesakes *namesakes, const symbol_table *table,
                                           const char *linkage_name, struct buffer *scratch)
{
    /* One of many is a static function from a header, which has no such symbol. */
    enum { MOST_TRIED = 16 };
    uint32_t i = first_named(namesakes, table, linkage_name, &scratch->failed);
    for (int tried = 0; i != MAP_ABSENT && tried < MOST_TRIED;
         i = namesakes->next.items[i], tried++) {
        scratch->size = 0;
        namesakes_describe(namesakes, table, &table->items[i], scratch);
        if (!scratch->size)
            return &table->items[i];
    }
    return NULL;
}
