#include "core/query/select/function_ref.h"

#include "core/base/suggest.h"
#include "core/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static uint64_t hash_of_string(const struct profile *profile, string_id id)
{
    const struct interned *text = &profile->strings.entries.items[id];
    return hash_bytes(text->bytes, text->size);
}

uint64_t function_key_value(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    uint64_t hash = hash_mix(hash_of_string(profile, profile->modules.items[function->module].name),
                             hash_of_string(profile, function->linkage_name));
    if (function->defined_at)
        hash = hash_mix(hash, hash_of_string(profile, function->defined_at));
    if (function->folded_with)
        hash = hash_mix(hash, hash_of_string(profile, function->folded_with));
    if (function->module_number)
        hash = hash_mix(hash, function->module_number);
    return hash & ((UINT64_C(1) << 4 * FUNCTION_KEY_DIGITS) - 1);
}

struct function_key function_key(const struct profile *profile, function_id function)
{
    struct function_key key;
    snprintf(key.text, sizeof key.text, "%0*" PRIx64, FUNCTION_KEY_DIGITS,
             function_key_value(profile, function));
    return key;
}

bool function_ref_reject(const struct profile *profile, const char *name, struct error *err)
{
    struct nearest_names nearest = { name };
    SCOPED(free_pointer) bool *offered = calloc(profile->frames.count, sizeof *offered);
    if (!offered)
        return error_no_memory(err);
    for (size_t stack = 1; stack < profile->stacks.count; stack++) {
        frame_id id = profile->locations.items[profile->stacks.items[stack].location].frame;
        for (; id && !offered[id]; id = profile->frames.items[id].inlined_into) {
            const struct function *function =
                &profile->functions.items[profile->frames.items[id].function];
            nearest_names_offer(&nearest, profile_string(profile, function->name));
            offered[id] = true;
        }
    }
    error_set(err, EINVAL, "this profile has no function '%.200s'", name);
    if (ends_with(name, " (inlined)"))
        return error_append(err, "; leave out ' (inlined)', which is not part of its name");
    if (!nearest_names_append(&nearest, "", err))
        error_append(err, "; give a whole name or a key, as the report lists them");
    return false;
}

bool function_ref_find(const struct profile *profile, const char *ref, u32_vec *functions,
                       struct error *err)
{
    bool may_be_key =
        strspn(ref, "0123456789abcdef") == FUNCTION_KEY_DIGITS && !ref[FUNCTION_KEY_DIGITS];
    uint64_t key = may_be_key ? strtoull(ref, NULL, 16) : 0;
    functions->count = 0;
    for (function_id id = 0; id < profile->functions.count; id++) {
        bool named = profile_function_has_name(profile, id, ref) ||
                     (may_be_key && function_key_value(profile, id) == key);
        if (named && !vec_push(functions, id))
            return error_no_memory(err);
    }
    return functions->count || error_set(err, EINVAL, "this profile has no function '%.200s'", ref);
}

bool *function_ref_flags(const struct profile *profile, const char *ref, struct error *err)
{
    SCOPED(vec_release) u32_vec functions = { 0 };
    if (!function_ref_find(profile, ref, &functions, err)) {
        if (err->code == EINVAL)
            function_ref_reject(profile, ref, err);
        return NULL;
    }
    bool *flags = calloc(profile->functions.count, sizeof *flags);
    if (!flags) {
        error_no_memory(err);
        return NULL;
    }
    vec_each(id, &functions)
        flags[*id] = true;
    return flags;
}
