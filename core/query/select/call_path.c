#include "core/query/select/call_path.h"

#include "core/query/select/function_ref.h"

#include <string.h>

enum { DIGIT_BITS = 5, RADIX = 1 << DIGIT_BITS, HASH_DIGITS = 10, MAX_STEP_DIGITS = 6 };
static const char DIGITS[RADIX + 1] = "0123456789abcdefghijklmnopqrstuv";

struct path_name call_path_name(struct call_path path)
{
    struct path_name name = { { 0 } };
    size_t length = 0;
    for (; length < HASH_DIGITS; path.hash /= RADIX)
        name.text[length++] = DIGITS[path.hash % RADIX];
    for (; path.steps; path.steps /= RADIX)
        name.text[length++] = DIGITS[path.steps % RADIX];
    return name;
}

static uint64_t read_digits(const char *text, size_t count)
{
    uint64_t value = 0;
    while (count-- > 0)
        value = value * RADIX + (uint64_t)(strchr(DIGITS, text[count]) - DIGITS);
    return value;
}

bool call_path_parse(const char *name, struct call_path *path)
{
    size_t length = strspn(name, DIGITS);
    if (name[length] || length < HASH_DIGITS || length > HASH_DIGITS + MAX_STEP_DIGITS)
        return false;
    path->hash = read_digits(name, HASH_DIGITS);
    path->steps = (uint32_t)read_digits(name + HASH_DIGITS, length - HASH_DIGITS);
    return true;
}

uint64_t call_path_kept_bits(uint64_t hash)
{
    return hash & ((UINT64_C(1) << HASH_DIGITS * DIGIT_BITS) - 1);
}

uint64_t hash_with_string(const struct profile *profile, uint64_t hash, string_id id)
{
    const struct interned *text = &profile->strings.entries.items[id];
    return hash_mix(hash, hash_bytes(text->bytes, text->size));
}

uint64_t call_path_extend(const struct profile *profile, uint64_t *known, uint64_t path_hash,
                          function_id id)
{
    uint64_t own = __atomic_load_n(&known[id], __ATOMIC_RELAXED);
    if (!own) {
        const struct function *function = &profile->functions.items[id];
        const struct module *module = &profile->modules.items[function->module];
        string_id identity[] = { module->name, module->path, module->build_id,
                                 function->linkage_name };
        for (size_t i = 0; i < COUNT_OF(identity); i++)
            own = hash_with_string(profile, own, identity[i]);
        if (function->defined_at || function->folded_with)
            own = hash_mix(own, function_key_value(profile, id));
        __atomic_store_n(&known[id], own, __ATOMIC_RELAXED);
    }
    return hash_mix(path_hash, own);
}
