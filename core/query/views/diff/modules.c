#include "core/query/views/diff/modules.h"

#include "core/query/views/diff/names.h"
#include "core/query/views/diff/pairing.h"

enum { BY_NAME, BY_BUILD, BY_LIBRARY, MODULE_ROUNDS };

static void write_key(struct buffer *key, const struct profile *profile, module_id id, int round)
{
    const struct module *module = &profile->modules.items[id];
    if (round == BY_LIBRARY && module->kind == MODULE_JIT)
        buffer_add_text(key, "[jit]");
    else if (round == BY_LIBRARY)
        name_of_library(key, profile_string(profile, module->name));
    else
        buffer_add_text(
            key, profile_string(profile, round == BY_NAME ? module->name : module->build_id));
}

static bool pair_by_keys(struct pairing *pairing, const struct profile *const *profiles)
{
    SCOPED(buffer_free) struct buffer key = { 0 };
    for (int round = 0; round < MODULE_ROUNDS; round++) {
        for (int side = 0; side < SIDES; side++) {
            for (module_id id = 0; id < profiles[side]->modules.count; id++) {
                write_key(&key, profiles[side], id, round);
                pairing_add_key(pairing, side, id, &key);
            }
        }
        pairing_end_round(pairing);
    }
    return !pairing->failed;
}

/* The names that modules without a counterpart have in common. */
struct overlaps {
    struct map shared;    /* by pair_key(base module, new module) */
    u32_vec named[SIDES]; /* by module: how many functions have names */
};

static void overlaps_free(struct overlaps *overlaps)
{
    map_free(&overlaps->shared);
    vec_free(&overlaps->named[BASE]);
    vec_free(&overlaps->named[NEW]);
}

static bool count_one(struct map *counts, uint64_t key)
{
    uint32_t count = map_get(counts, key);
    return map_put(counts, key, count == MAP_ABSENT ? 1 : count + 1);
}

static bool count_overlaps(struct overlaps *overlaps, const struct pairing *pairing,
                           const struct profile *const *profiles)
{
    SCOPED(map_free) struct map base_module_of_name = { 0 };
    for (int side = 0; side < SIDES; side++) {
        const struct profile *profile = profiles[side];
        if (!vec_resize(&overlaps->named[side], profile->modules.count))
            return false;
        vec_each(function, &profile->functions) {
            if ((function->flags & FUNCTION_UNNAMED) ||
                !module_is_real(&profile->modules.items[function->module]) ||
                pairing_has(pairing, side, function->module))
                continue;
            overlaps->named[side].items[function->module]++;
            uint64_t name = hash_bytes(profile_string(profile, function->plain_name),
                                       profile_string_size(profile, function->plain_name));
            module_id other = map_get(&base_module_of_name, name);
            if (side == BASE && !map_put(&base_module_of_name, name, function->module))
                return false;
            if (side == NEW && other != MAP_ABSENT &&
                !count_one(&overlaps->shared, pair_key(other, function->module)))
                return false;
        }
    }
    return true;
}

/* Recognises a renamed program by its functions: the two must share more than half of the smaller
 * one's names. */
static bool pair_by_functions(struct pairing *pairing, const struct profile *const *profiles)
{
    SCOPED(overlaps_free) struct overlaps overlaps = { 0 };
    SCOPED(buffer_free) struct buffer key = { 0 };
    if (!count_overlaps(&overlaps, pairing, profiles))
        return false;
    for (size_t i = 0; i < overlaps.shared.capacity; i++) {
        struct map_slot slot = overlaps.shared.slots[i];
        module_id ids[SIDES] = { (module_id)(slot.key >> 32), (module_id)slot.key };
        if (!slot.value_plus_one ||
            2 * (slot.value_plus_one - 1) <=
                MIN(overlaps.named[BASE].items[ids[BASE]], overlaps.named[NEW].items[ids[NEW]]))
            continue;
        for (int side = 0; side < SIDES; side++) {
            buffer_add_u32(&key, ids[BASE]);
            pairing_add_key(pairing, side, ids[side], &key);
        }
    }
    pairing_end_round(pairing);
    return true;
}

bool modules_pair(const struct profile *const profiles[SIDES], u32_vec module_group_of[SIDES])
{
    SCOPED(pairing_free) struct pairing pairing = { 0 };
    return pairing_begin(&pairing, profiles[BASE]->modules.count, profiles[NEW]->modules.count) &&
           pair_by_keys(&pairing, profiles) && pair_by_functions(&pairing, profiles) &&
           pairing_finish(&pairing, module_group_of);
}
