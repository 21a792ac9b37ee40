/* The label keys of each event and their heaviest values. The size of the result is bounded,
 * however many values a label has. */
#pragma once

#include "core/base/json_writer.h"
#include "core/query/select/selection.h"

enum { MAX_LISTED_KEYS = 32, MAX_LISTED_VALUES = 10 };

struct value_total {
    const char *value;
    struct amount amount;
};

/* A sample with several values for the key counts once in `amount`, and once for each value. */
struct key_total {
    const char *key;
    struct amount amount;
    size_t value_count;
    struct value_total top[MAX_LISTED_VALUES]; /* the heaviest first */
};

typedef VEC(struct key_total) key_totals;

/* Zero-initialise it. It borrows from the profile. */
struct label_totals {
    VEC(key_totals) by_event; /* each is sorted by key */
    struct interner values;
};

/* Call it only after event_total has succeeded for every event. Returns false if memory runs out.
 */
bool label_totals_build(struct label_totals *totals, const struct profile *profile) MUST_CHECK;
void label_totals_free(struct label_totals *totals);
/* Writes the member `labels` of an event. */
void key_totals_write(const key_totals *keys, const struct event *event, struct json_writer *json);
