#include "core/profile/builder.h"

#include "core/profile/tables.h"

#include <string.h>

/* Any vector whose rows are identified by their first key_size bytes. */
struct keyed_table {
    struct any_vec *rows;
    size_t row_size, key_size;
};

static inline char *row_at(const struct keyed_table *table, size_t row)
{
    return table->rows->items + row * table->row_size;
}

/* The row's id or MAP_ABSENT. Rows with equal hashes take consecutive map keys, and *key is where
 * the search ended. */
static inline uint32_t find_row(const struct row_index *index, const struct keyed_table *table,
                                const void *row, uint64_t *key)
{
    for (*key = hash_bytes(row, table->key_size);; ++*key) {
        uint32_t id = map_get(&index->rows_by_hash, *key);
        if (id == MAP_ABSENT || memcmp(row_at(table, id), row, table->key_size) == 0)
            return id;
    }
}

static uint32_t fail(struct builder *builder)
{
    builder->failed = true;
    return 0;
}

static inline uint32_t intern_row(struct builder *builder, struct row_index *index,
                                  const struct keyed_table *table, const void *row)
{
    uint64_t key;
    for (; index->indexed < table->rows->count; index->indexed++)
        if (find_row(index, table, row_at(table, index->indexed), &key) == MAP_ABSENT &&
            !map_put(&index->rows_by_hash, key, (uint32_t)index->indexed))
            return fail(builder);

    uint32_t id = find_row(index, table, row, &key);
    if (id != MAP_ABSENT)
        return id;
    id = (uint32_t)table->rows->count;
    if (id == MAP_ABSENT ||
        !vec_reserve_raw(&table->rows->items, &table->rows->capacity, id + 1, table->row_size) ||
        !map_put(&index->rows_by_hash, key, id))
        return fail(builder);
    memcpy(row_at(table, id), row, table->row_size);
    index->indexed = ++table->rows->count;
    return id;
}

/* For any table but those of functions and stacks. */
static inline uint32_t add_row(struct builder *builder, enum table_id id, const void *row)
{
    struct keyed_table table = { table_vector(builder->profile, id), profile_tables[id].row_size,
                                 profile_tables[id].key_size };
    if (table.key_size)
        return intern_row(builder, &builder->indexes[id], &table, row);
    struct any_vec *rows = table.rows;
    if (!vec_reserve_raw(&rows->items, &rows->capacity, rows->count + 1, table.row_size))
        return fail(builder);
    memcpy(row_at(&table, rows->count), row, table.row_size);
    return (uint32_t)rows->count++;
}

uint32_t builder_row(struct builder *builder, enum table_id table, const void *row)
{
    const struct stack *stack = row;
    if (table == TABLE_FUNCTIONS)
        return builder_function(builder, *(const struct function *)row);
    if (table == TABLE_STACKS)
        return builder_stack(builder, stack->caller, stack->location);
    return add_row(builder, table, row);
}

void builder_free(struct builder *builder)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        map_free(&builder->indexes[table].rows_by_hash);
    vec_free(&builder->function_keys);
    *builder = (struct builder){ .profile = builder->profile };
}

bool builder_check(const struct builder *builder, struct error *err)
{
    return !builder->failed || error_no_memory(err);
}

string_id builder_string(struct builder *builder, const char *text)
{
    return text ? builder_bytes(builder, text, strlen(text)) : 0;
}

string_id builder_bytes(struct builder *builder, const void *bytes, size_t size)
{
    uint32_t id = interner_add(&builder->profile->strings, bytes, size);
    return id == MAP_ABSENT ? fail(builder) : id;
}

module_id builder_module(struct builder *builder, struct module module)
{
    return add_row(builder, TABLE_MODULES, &module);
}

static struct function_identity identity_of(const struct function *function)
{
    return (struct function_identity){ .module = function->module,
                                       .linkage_name = function->linkage_name,
                                       .defined_at = function->defined_at,
                                       .folded_with = function->folded_with };
}

function_id builder_function(struct builder *builder, struct function function)
{
    struct profile *profile = builder->profile;
    function.plain_name = function.plain_name ? function.plain_name : function.name;
    for (size_t id = builder->function_keys.count; id < profile->functions.count; id++)
        if (!vec_push(&builder->function_keys, identity_of(&profile->functions.items[id])))
            return fail(builder);
    if (!vec_reserve(&profile->functions, profile->functions.count + 1))
        return fail(builder);
    struct function_identity key = identity_of(&function);
    struct keyed_table keys = { (struct any_vec *)&builder->function_keys, sizeof key, sizeof key };
    function_id id = intern_row(builder, &builder->indexes[TABLE_FUNCTIONS], &keys, &key);
    if (id == profile->functions.count)
        profile->functions.items[profile->functions.count++] = function;
    return id;
}

frame_id builder_frame(struct builder *builder, struct frame frame)
{
    return add_row(builder, TABLE_FRAMES, &frame);
}

location_id builder_location(struct builder *builder, struct location location)
{
    return add_row(builder, TABLE_LOCATIONS, &location);
}

void builder_rename(struct builder *builder, location_id location, frame_id frame)
{
    struct profile *profile = builder->profile;
    if (location == 0 || profile->locations.items[location].frame == frame)
        return;
    profile->locations.items[location].frame = frame;
    builder->failed |= !vec_push(&profile->renamed, location);
}

/* A new stack's frames are added one after the other, so most rows follow their caller. Those are
 * found there, and stay out of the index, where each lookup would miss the cache. */
static bool index_stacks(struct row_index *index, const struct profile *profile)
{
    for (index->indexed = MAX(index->indexed, 1); index->indexed < profile->stacks.count;
         index->indexed++) {
        struct stack row = profile->stacks.items[index->indexed];
        uint64_t key = pair_key(row.caller, row.location);
        if (row.caller + 1 != index->indexed && map_get(&index->rows_by_hash, key) == MAP_ABSENT &&
            !map_put(&index->rows_by_hash, key, (uint32_t)index->indexed))
            return false;
    }
    return true;
}

stack_id builder_stack(struct builder *builder, stack_id caller, location_id location)
{
    struct profile *profile = builder->profile;
    size_t count = profile->stacks.count, next = (size_t)caller + 1;
    if (next < count) {
        struct stack row = profile->stacks.items[next];
        if (row.caller == caller && row.location == location)
            return (stack_id)next;
        if (!index_stacks(&builder->indexes[TABLE_STACKS], profile))
            return fail(builder);
        stack_id id =
            map_get(&builder->indexes[TABLE_STACKS].rows_by_hash, pair_key(caller, location));
        if (id != MAP_ABSENT)
            return id;
    }
    return count < MAP_ABSENT && vec_push(&profile->stacks, (struct stack){ caller, location })
               ? (stack_id)count
               : fail(builder);
}

stack_id builder_known_stack(const struct builder *builder, stack_id caller, location_id location)
{
    const struct profile *profile = builder->profile;
    stack_id next = caller + 1;
    if (next < profile->stacks.count && profile->stacks.items[next].caller == caller &&
        profile->stacks.items[next].location == location)
        return next;
    stack_id id = map_get(&builder->indexes[TABLE_STACKS].rows_by_hash, pair_key(caller, location));
    return id == MAP_ABSENT ? 0 : id;
}

static location_id marker_location(struct builder *builder, const char *text, uint64_t address)
{
    string_id name = builder_string(builder, text);
    module_id module = builder_module(builder, (struct module){ .kind = MODULE_MARKER });
    function_id function = builder_function(builder, (struct function){ module, name, name, 0 });
    frame_id frame = builder_frame(builder, (struct frame){ .function = function });
    return builder_location(
        builder, (struct location){ .address = address, .module = module, .frame = frame });
}

stack_id builder_truncated_root(struct builder *builder, enum truncation reason)
{
    return builder_stack(builder, 0, marker_location(builder, TRUNCATED_NAME, reason));
}

stack_id builder_marker(struct builder *builder, stack_id caller, const char *name)
{
    /* A location is known by its address, so each name needs one of its own. */
    uint64_t address = (uint32_t)hash_bytes(name, strlen(name)) | UINT32_C(1) << 31;
    return builder_stack(builder, caller, marker_location(builder, name, address));
}

process_id builder_process(struct builder *builder, struct process process)
{
    return add_row(builder, TABLE_PROCESSES, &process);
}

thread_id builder_thread(struct builder *builder, struct thread thread)
{
    return add_row(builder, TABLE_THREADS, &thread);
}

/* An insertion sort, because the values of one key must keep their order. */
static void sort_labels(const struct profile *profile, struct sample_label *labels, size_t count)
{
    for (size_t sorted = 1; sorted < count; sorted++) {
        struct sample_label label = labels[sorted];
        const char *key = profile_string(profile, label.key);
        size_t at = sorted;
        for (; at && strcmp(profile_string(profile, labels[at - 1].key), key) > 0; at--)
            labels[at] = labels[at - 1];
        labels[at] = label;
    }
}

label_set_id builder_labels(struct builder *builder, struct sample_label *labels, size_t count)
{
    sort_labels(builder->profile, labels, count);
    label_set_id set = 0;
    for (size_t i = count; i-- > 0;) {
        struct sample_label label = labels[i];
        label.next = set;
        set = add_row(builder, TABLE_LABELS, &label);
    }
    return set;
}

uint32_t builder_event(struct builder *builder, struct event event)
{
    event.kind = event.kind ? event.kind : EVENT_SAMPLED;
    return add_row(builder, TABLE_EVENTS, &event);
}

void builder_sample(struct builder *builder, uint32_t event, const struct sample *sample)
{
    if (builder->failed)
        return;
    struct event *owner = &builder->profile->events.items[event];
    struct samples *s = &owner->samples;
    if (!event_reserve(owner, s->rows + 1)) {
        fail(builder);
        return;
    }
    size_t row = s->rows++;
#define STORE_CELL(member, bit, ...) \
    if (!(bit) || s->member)         \
        s->member[row] = sample->member;
    SAMPLE_COLUMNS(STORE_CELL)
}

void builder_loss(struct builder *builder, struct loss loss)
{
    builder->failed |= !vec_push(&builder->profile->losses, loss);
}

void builder_notice(struct builder *builder, const char *kind, const char *text, const char *remedy)
{
    struct notice notice = { .kind = builder_string(builder, kind) };
    notice.text = builder_string(builder, text);
    notice.remedy = builder_string(builder, remedy);
    add_row(builder, TABLE_NOTICES, &notice);
}

void builder_fact_text(struct builder *builder, const char *key, const char *text)
{
    struct fact fact = { .key = builder_string(builder, key) };
    fact.text = builder_string(builder, text);
    builder->failed |= !vec_push(&builder->profile->facts, fact);
}

void builder_fact_number(struct builder *builder, const char *key, int64_t number)
{
    struct fact fact = { .key = builder_string(builder, key), .number = number };
    builder->failed |= !vec_push(&builder->profile->facts, fact);
}
