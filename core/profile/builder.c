#include "core/profile/builder.h"

#include <string.h>

/* Any of the profile's vectors, whose rows are known by their first key_size bytes. */
struct keyed_table {
    void *items_variable;
    size_t *count, *capacity;
    size_t row_size, key_size;
};

#define KEYED(v, key_size)                                                 \
    &(struct keyed_table)                                                  \
    {                                                                      \
        &(v).items, &(v).count, &(v).capacity, sizeof *(v).items, key_size \
    }

static inline char *row_at(const struct keyed_table *table, size_t row)
{
    char *items;
    memcpy(&items, table->items_variable, sizeof items);
    return items + row * table->row_size;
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
    for (; index->indexed < *table->count; index->indexed++)
        if (find_row(index, table, row_at(table, index->indexed), &key) == MAP_ABSENT &&
            !map_put(&index->rows_by_hash, key, (uint32_t)index->indexed))
            return fail(builder);

    uint32_t id = find_row(index, table, row, &key);
    if (id != MAP_ABSENT)
        return id;
    id = (uint32_t)*table->count;
    if (id == MAP_ABSENT ||
        !vec_reserve_raw(table->items_variable, table->capacity, id + 1, table->row_size) ||
        !map_put(&index->rows_by_hash, key, id))
        return fail(builder);
    memcpy(row_at(table, id), row, table->row_size);
    index->indexed = ++*table->count;
    return id;
}

void builder_free(struct builder *builder)
{
    map_free(&builder->modules.rows_by_hash);
    map_free(&builder->functions.rows_by_hash);
    vec_free(&builder->function_keys);
    map_free(&builder->frames.rows_by_hash);
    map_free(&builder->locations.rows_by_hash);
    map_free(&builder->stacks.rows_by_hash);
    map_free(&builder->threads.rows_by_hash);
    map_free(&builder->notices.rows_by_hash);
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
    return intern_row(builder, &builder->modules, KEYED(builder->profile->modules, sizeof module),
                      &module);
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
    function_id id =
        intern_row(builder, &builder->functions, KEYED(builder->function_keys, sizeof key), &key);
    if (id == profile->functions.count)
        profile->functions.items[profile->functions.count++] = function;
    return id;
}

frame_id builder_frame(struct builder *builder, struct frame frame)
{
    return intern_row(builder, &builder->frames, KEYED(builder->profile->frames, sizeof frame),
                      &frame);
}

location_id builder_location(struct builder *builder, struct location location)
{
    return intern_row(builder, &builder->locations,
                      KEYED(builder->profile->locations, offsetof(struct location, frame)),
                      &location);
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
        if (!index_stacks(&builder->stacks, profile))
            return fail(builder);
        stack_id id = map_get(&builder->stacks.rows_by_hash, pair_key(caller, location));
        if (id != MAP_ABSENT)
            return id;
    }
    return count < MAP_ABSENT && vec_push(&profile->stacks, (struct stack){ caller, location })
               ? (stack_id)count
               : fail(builder);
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
    process_id id = (process_id)builder->profile->processes.count;
    return vec_push(&builder->profile->processes, process) ? id : fail(builder);
}

thread_id builder_thread(struct builder *builder, struct thread thread)
{
    return intern_row(builder, &builder->threads, KEYED(builder->profile->threads, sizeof thread),
                      &thread);
}

uint32_t builder_event(struct builder *builder, struct event event)
{
    uint32_t index = (uint32_t)builder->profile->events.count;
    return vec_push(&builder->profile->events, event) ? index : fail(builder);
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
    s->stack[row] = sample->stack;
    s->weight[row] = sample->weight;
    if (s->count)
        s->count[row] = sample->count;
    if (s->time)
        s->time[row] = sample->time;
    if (s->thread)
        s->thread[row] = sample->thread;
    if (s->cpu)
        s->cpu[row] = sample->cpu;
    if (s->duration)
        s->duration[row] = sample->duration;
    if (s->fields)
        s->fields[row] = sample->fields;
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
    intern_row(builder, &builder->notices, KEYED(builder->profile->notices, sizeof notice),
               &notice);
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
