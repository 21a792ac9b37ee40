#include "core/query/views/diff/pairing.h"

static bool fill_absent(u32_vec *list, size_t count)
{
    if (!vec_resize(list, count))
        return false;
    vec_each(item, list)
        *item = MAP_ABSENT;
    return true;
}

bool pairing_begin(struct pairing *pairing, size_t base_items, size_t new_items)
{
    return fill_absent(&pairing->group_of[BASE], base_items) &&
           fill_absent(&pairing->key_of[BASE], base_items) &&
           fill_absent(&pairing->group_of[NEW], new_items) &&
           fill_absent(&pairing->key_of[NEW], new_items);
}

void pairing_add_key(struct pairing *pairing, int side, uint32_t item, struct buffer *key)
{
    pairing->failed |= key->failed;
    if (!pairing->failed && key->size && !pairing_has(pairing, side, item)) {
        pairing->key_of[side].items[item] = interner_add(&pairing->keys, key->data, key->size);
        pairing->failed = pairing->key_of[side].items[item] == MAP_ABSENT;
    }
    key->size = 0;
}

static void end_round(struct pairing *pairing, bool needs_both)
{
    if (pairing->failed)
        return; /* its keys may be those of an earlier round */
    SCOPED(free_pointer) struct {
        bool on[SIDES];
        uint32_t group_plus_one;
    } *keys = calloc(pairing->keys.entries.count + 1, sizeof *keys);
    pairing->failed |= !keys;
    for (int side = 0; keys && side < SIDES; side++)
        vec_each(key, &pairing->key_of[side])
            if (*key != MAP_ABSENT)
                keys[*key].on[side] = true;
    for (int side = 0; keys && side < SIDES; side++) {
        for (size_t item = 0; item < pairing->key_of[side].count; item++) {
            uint32_t key = pairing->key_of[side].items[item];
            pairing->key_of[side].items[item] = MAP_ABSENT;
            if (key == MAP_ABSENT || (needs_both && !keys[key].on[!side]))
                continue;
            if (!keys[key].group_plus_one)
                keys[key].group_plus_one = ++pairing->group_count;
            pairing->group_of[side].items[item] = keys[key].group_plus_one - 1;
        }
    }
    interner_free(&pairing->keys);
    pairing->keys = (struct interner){ 0 };
}

void pairing_end_round(struct pairing *pairing)
{
    end_round(pairing, true);
}

bool pairing_finish(struct pairing *pairing, u32_vec group_of[SIDES])
{
    end_round(pairing, false);
    for (int side = 0; side < SIDES; side++) {
        vec_each(group, &pairing->group_of[side])
            if (*group == MAP_ABSENT)
                *group = pairing->group_count++;
        group_of[side] = pairing->group_of[side];
        pairing->group_of[side] = (u32_vec){ 0 };
    }
    return !pairing->failed;
}

void pairing_free(struct pairing *pairing)
{
    for (int side = 0; side < SIDES; side++) {
        vec_free(&pairing->group_of[side]);
        vec_free(&pairing->key_of[side]);
    }
    interner_free(&pairing->keys);
}
