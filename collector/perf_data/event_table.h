/* The events of a perf.data file, and which of them each record belongs to. */
#pragma once

#include "collector/records/record.h"
#include "collector/records/wire.h"
#include "core/base/error.h"
#include "core/base/map.h"

enum { MAX_PERF_EVENTS = 1 << 16, MAX_EVENT_IDS = 1 << 24 };

struct perf_event {
    struct perf_event_attr attr;
    size_t id_count;
    char *name; /* NULL unless the file has one */
};

/* Zero-initialised means empty. */
struct event_table {
    VEC(struct perf_event) all;
    struct map index_by_id;
};

/* Reads an attr of any version, and steps past it. */
struct perf_event_attr read_attr(struct wire *in);
/* `ids` contains the kernel's id for the event on each CPU and thread. */
bool event_table_add(struct event_table *table, const struct perf_event_attr *attr, struct wire ids,
                     struct error *err) MUST_CHECK;
/* Ignores an index that no event has, and an empty name. Returns false if memory runs out. */
bool event_table_name(struct event_table *table, uint32_t index, const char *name) MUST_CHECK;
/* Returns the index of the event that wrote a kernel record, or MAP_ABSENT. */
uint32_t event_table_find(const struct event_table *table, uint32_t type, struct wire record);
void event_table_free(struct event_table *table);

/* Whether its samples are weighted by the time that they represent. */
bool event_counts_nanoseconds(const struct perf_event_attr *attr);
/* Whether it takes no samples, and only carries other records. */
bool event_is_dummy(const struct perf_event_attr *attr);
