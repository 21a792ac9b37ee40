#include "collector/live/forgetting.h"

#include "core/profile/tables.h"

/* The tables of names are those before the stacks. */
static bool is_emptied(enum table_id table, enum forgetting scope)
{
    return table == TABLE_STACKS || scope >= (table < TABLE_STACKS ? FORGET_NAMES : FORGET_SEGMENT);
}

static void keep_ids(u32_vec *ids)
{
    for (uint32_t id = 0; id < ids->count; id++)
        ids->items[id] = id;
}

static void move_table(struct builder *builder, struct profile *old, enum table_id table)
{
    struct any_vec empty = *table_vector(old, table);
    *table_vector(old, table) = *table_vector(builder->profile, table);
    *table_vector(builder->profile, table) = empty;
    map_free(&builder->indexes[table].rows_by_hash);
    builder->indexes[table].indexed = 0;
}

/* A runtime numbers its locations afresh, so one that is carried over must not keep its key. */
static void retire_generations(struct profile *old)
{
    for (location_id id = 1; id < old->locations.count; id++) {
        struct location *location = &old->locations.items[id];
        if (location->generation || old->modules.items[location->module].kind == MODULE_JIT)
            location->generation = id | UINT32_C(1) << 31;
    }
}

bool old_rows_take(struct old_rows *old, struct builder *builder, enum forgetting scope)
{
    struct profile *live = builder->profile;
    old->copier = (struct copier){ live, builder };
    old->profile = profile_new();
    if (!old->profile || !copier_begin(&old->copier)) {
        builder->failed = true;
        return false;
    }
    old->copier.from = old->profile;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (is_emptied(table, scope))
            move_table(builder, old->profile, table);
        else
            keep_ids(&old->copier.ids[table]);
    }
    if (scope != FORGET_STACKS)
        vec_free(&live->renamed);
    if (scope != FORGET_NAMES) {
        keep_ids(&old->copier.strings);
        return true;
    }
    struct interner empty = old->profile->strings;
    old->profile->strings = live->strings;
    live->strings = empty;
    vec_free(&builder->function_keys);
    retire_generations(old->profile);
    return true;
}

void old_rows_free(struct old_rows *old)
{
    copier_free(&old->copier);
    profile_free(old->profile);
}
