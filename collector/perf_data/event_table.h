/* The events of a perf.data file, and which of them each record belongs to. */
#pragma once

#include "collector/records/record.h"
#include "collector/records/wire.h"
#include "core/base/error.h"
#include "core/base/map.h"

enum { MOST_PERF_EVENTS = 1 << 16, MOST_EVENT_IDS = 1 << 24 };

struct perf_event {
    struct perf_event_attr attr;
    size_t id_count;
    char *name; /* NULL unless the file gives one */
};

/* Zero-initialised means empty. */
struct event_table {
    VEC(struct perf_event) all;
    struct map index_by_id;
};

/* Reads an attr of any version, and steps past it. */
struct perf_event_attr read_attr(struct wire *in);
/* `ids` holds the kernel's id for the event on each CPU and thread. */
bool event_table_add(struct event_table *table, const struct perf_event_attr *attr, struct wire ids,
                     struct error *err) MUST_CHECK;
/* Passes over an index that no event has, and an empty name. False when memory runs out. */
bool event_table_name(struct event_table *table, uint32_t index, const char *name) MUST_CHECK;
/* The index of the event that wrote a record of the kernel's, or MAP_ABSENT. */
uint32_t event_table_find(const struct event_table *table, uint32_t type, struct wire record);
void event_table_free(struct event_table *table);

/* Its samples are weighted by the time that they stand for. */
bool event_counts_nanoseconds(const struct perf_event_attr *attr);
/* It takes no samples, and only carries other records. */
bool event_is_dummy(const struct perf_event_attr *attr);
