#include "core/profile/copy.h"

#include "core/profile/tables.h"

#include <string.h>

bool copier_begin(struct copier *c)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (profile_tables[table].reserved_rows &&
            !vec_resize(&c->ids[table], table_vector(c->from, table)->count))
            return false;
    return vec_resize(&c->strings, c->from->strings.entries.count);
}

void copier_free(struct copier *c)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        vec_free(&c->ids[table]);
    vec_free(&c->strings);
    vec_free(&c->pending);
}

string_id copy_string(struct copier *c, string_id id)
{
    if (id && !c->strings.items[id])
        c->strings.items[id] =
            builder_bytes(c->to, profile_string(c->from, id), profile_string_size(c->from, id));
    return c->strings.items[id];
}

static int64_t shift_time(const struct copier *c, int64_t time)
{
    int64_t result;
    if (!__builtin_add_overflow(time, c->time_shift, &result))
        return result;
    return time < 0 ? INT64_MIN : INT64_MAX;
}

static uint32_t change_task_id(const struct copier *c, uint32_t id)
{
    uint32_t changed = c->task_ids ? map_get(c->task_ids, id) : MAP_ABSENT;
    return changed == MAP_ABSENT ? id : changed;
}

/* The recursion below is bounded, because a table refers only to the tables before it, and chains
 * of parents are followed in a loop. */
// NOLINTBEGIN(misc-no-recursion)

/* Returns the value as the target stores it. `table` is the one that an id refers to. */
static inline uint64_t copy_value(struct copier *c, uint64_t value, enum column_type type,
                                  enum table_id table)
{
    if (type == COLUMN_TIME)
        return (uint64_t)shift_time(c, (int64_t)value);
    if (type == COLUMN_TASK_ID)
        return change_task_id(c, (uint32_t)value);
    if (type == COLUMN_ROW)
        return copy_id(c, table, (uint32_t)value);
    return type >= COLUMN_TEXT ? copy_string(c, (string_id)value) : value;
}

/* `parent` is the target's row for the parent column, if the table has one. */
static void copy_columns(struct copier *c, enum table_id table, union any_row *row, uint32_t parent)
{
    columns_each(column, &profile_tables[table]) {
        char *cell = (char *)row + column->offset;
        if (column->type == COLUMN_PARENT)
            cell_set(cell, column, parent);
        else if (column->type != COLUMN_DERIVED)
            cell_set(cell, column,
                     copy_value(c, cell_get(cell, column), column->type, column->table));
    }
}

static location_id add_location(struct copier *c, struct location location)
{
    for (uint32_t spare = location.frame;; location.generation = spare++) {
        location_id id = builder_location(c->to, location);
        if (c->to->failed || c->to->profile->locations.items[id].frame == location.frame)
            return id;
    }
}

static uint32_t copy_under(struct copier *c, enum table_id table, const void *row, uint32_t parent)
{
    union any_row copy;
    memcpy(&copy, row, profile_tables[table].row_size);
    copy_columns(c, table, &copy, parent);
    if (table == TABLE_EVENTS)
        copy.event.samples = (struct samples){ 0 };
    if (table == TABLE_LOCATIONS)
        return add_location(c, copy.location);
    return builder_row(c->to, table, &copy);
}

static uint32_t parent_of(enum table_id table, const void *row)
{
    columns_each(column, &profile_tables[table])
        if (column->type == COLUMN_PARENT)
            return (uint32_t)cell_get((const char *)row + column->offset, column);
    return 0;
}

uint32_t copy_id(struct copier *c, enum table_id table, uint32_t id)
{
    uint32_t *ids = c->ids[table].items;
    size_t outer = c->pending.count;
    for (; id && !ids[id]; id = parent_of(table, table_row(c->from, table, id)))
        c->to->failed |= !vec_push(&c->pending, id);
    uint32_t copied = ids[id];
    while (c->pending.count > outer) {
        id = c->pending.items[--c->pending.count];
        copied = copy_under(c, table, table_row(c->from, table, id), copied);
        ids[id] = copied;
    }
    return copied;
}

// NOLINTEND(misc-no-recursion)

uint32_t copy_row(struct copier *c, enum table_id table, const void *row)
{
    uint32_t parent = parent_of(table, row);
    return copy_under(c, table, row, parent ? copy_id(c, table, parent) : 0);
}

frame_id copy_frame_into(struct copier *c, frame_id id, frame_id inlined_into)
{
    return copy_under(c, TABLE_FRAMES, &c->from->frames.items[id], inlined_into);
}

location_id copy_location_as(struct copier *c, location_id id, frame_id frame)
{
    union any_row copy = { .location = c->from->locations.items[id] };
    copy.location.frame = 0;
    copy_columns(c, TABLE_LOCATIONS, &copy, 0);
    copy.location.frame = frame;
    return add_location(c, copy.location);
}

void copy_process_command(struct copier *c, process_id id, const struct process_image *image)
{
    struct process_fact fact = { .process = id,
                                 .kind = image->title ? PROCESS_TITLE : PROCESS_ARGUMENTS,
                                 .text = image->title ? image->title : image->arguments };
    if (fact.text)
        copy_row(c, TABLE_PROCESS_FACTS, &fact);
}

void copy_table(struct copier *c, enum table_id table)
{
    size_t reserved = profile_tables[table].reserved_rows;
    for (size_t row = reserved; row < table_vector(c->from, table)->count; row++) {
        if (reserved)
            copy_id(c, table, (uint32_t)row);
        else
            copy_row(c, table, table_row(c->from, table, row));
    }
}

struct sample copy_sample(struct copier *c, const struct samples *samples, size_t row)
{
    struct sample sample = { .count = 1 };
#define COPY_CELL(member, bit, kind)                                                             \
    if (samples->member) {                                                                       \
        const struct column column = { COLUMN_TYPE(kind) };                                      \
        sample.member = (__typeof__(sample.member))copy_value(c, (uint64_t)samples->member[row], \
                                                              column.type, column.table);        \
    }
    SAMPLE_COLUMNS(COPY_CELL)
    return sample;
}
