#include "collector/perf_data/event_table.h"

#include <errno.h>

/* A big-endian compiler fills each byte of a bit field from the top. */
static uint64_t read_flags(struct wire *in)
{
    uint64_t bits = cursor_u64(&in->in), mirrored = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        mirrored |= (bits >> bit & 1) << (bit ^ 7);
    return in->big_endian ? mirrored : bits;
}

/* Fields that an older attr lacks read as zero, and those of a newer one are not needed. */
struct perf_event_attr read_attr(struct wire *in)
{
    struct wire head = *in;
    struct perf_event_attr attr = { .type = wire_u32(&head) };
    attr.size = wire_u32(&head);
    attr.size = attr.size ? attr.size : PERF_ATTR_SIZE_VER0;
    in->in.overrun |= attr.size < PERF_ATTR_SIZE_VER0;
    struct wire fields = wire_slice(in, attr.size);
    wire_u64(&fields);
    attr.config = wire_u64(&fields);
    attr.sample_period = wire_u64(&fields);
    attr.sample_type = wire_u64(&fields);
    attr.read_format = wire_u64(&fields);
    uint64_t flags = read_flags(&fields);
    memcpy((char *)&attr + offsetof(struct perf_event_attr, wakeup_events) - sizeof flags, &flags,
           sizeof flags);
    cursor_seek(&fields.in, offsetof(struct perf_event_attr, branch_sample_type));
    attr.branch_sample_type = wire_u64(&fields);
    attr.sample_regs_user = wire_u64(&fields);
    attr.sample_stack_user = wire_u32(&fields);
    attr.clockid = (int32_t)wire_u32(&fields);
    cursor_seek(&fields.in, offsetof(struct perf_event_attr, sample_max_stack));
    attr.sample_max_stack = wire_u16(&fields);
    return attr;
}

bool event_table_add(struct event_table *table, const struct perf_event_attr *attr, struct wire ids,
                     struct error *err)
{
    uint32_t index = (uint32_t)table->all.count;
    if (index == MAX_PERF_EVENTS || table->index_by_id.count + ids.in.size / 8 > MAX_EVENT_IDS)
        return error_set(err, EFBIG, "it has more than %d events or %d event ids", MAX_PERF_EVENTS,
                         MAX_EVENT_IDS);
    bool ok = vec_push(&table->all, (struct perf_event){ *attr, cursor_left(&ids.in) / 8 });
    while (ok && cursor_left(&ids.in) >= sizeof(uint64_t))
        ok = map_put(&table->index_by_id, wire_u64(&ids), index);
    if (!ok)
        return error_no_memory(err);
    return true;
}

bool event_table_name(struct event_table *table, uint32_t index, const char *name)
{
    if (index >= table->all.count || !name[0])
        return true;
    char **kept = &table->all.items[index].name;
    free(*kept);
    *kept = strdup(name);
    return *kept != NULL;
}

static size_t bytes_of_fields(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields) * sizeof(uint64_t);
}

/* perf ensures that the id is at the same offset for all events. */
static size_t offset_of_id(uint64_t fields, uint32_t type, size_t size)
{
    enum {
        BEFORE_IN_SAMPLE = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
        AFTER_IN_TRAILER = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
    };
    uint64_t others = fields & PERF_SAMPLE_IDENTIFIER ? 0 : fields;
    return type == PERF_RECORD_SAMPLE
               ? sizeof(struct perf_event_header) + bytes_of_fields(others & BEFORE_IN_SAMPLE)
               : size - sizeof(uint64_t) - bytes_of_fields(others & AFTER_IN_TRAILER);
}

uint32_t event_table_find(const struct event_table *table, uint32_t type, struct wire record)
{
    if (table->all.count <= 1)
        return table->all.count ? 0 : MAP_ABSENT;
    const struct perf_event_attr *first = &table->all.items[0].attr;
    bool is_sample = type == PERF_RECORD_SAMPLE;
    if (!(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
        return !is_sample || (table->all.count == 2 && event_is_dummy(&table->all.items[1].attr))
                   ? 0
                   : MAP_ABSENT;
    if (!is_sample && !first->sample_id_all)
        return 0;
    cursor_seek(&record.in, offset_of_id(first->sample_type, type, record.in.size));
    uint64_t id = wire_u64(&record);
    uint32_t index = map_get(&table->index_by_id, id);
    /* The records that perf synthesizes have id 0, and the first event's layout. */
    return index == MAP_ABSENT && (!is_sample || id == 0) ? 0 : index;
}

void event_table_free(struct event_table *table)
{
    vec_each(event, &table->all)
        free(event->name);
    vec_free(&table->all);
    map_free(&table->index_by_id);
}

bool event_is_dummy(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

bool event_counts_nanoseconds(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK) &&
           (!attr->freq || attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ));
}
