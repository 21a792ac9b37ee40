/* The label keys, their values and the events that some roll-ups of totals have. */
#pragma once

#include "core/base/json_writer.h"
#include "core/history/segment.h"

/* Set the fields up to `max_values`, and zero the rest. */
struct label_index {
    struct period period;
    /* A key's values are those that pass the filter's other keys, so that one can replace it. */
    const struct label_pairs *filter;
    const char *key;    /* the only one to list, or NULL */
    const char *search; /* a part of the values to list, in any case, or NULL */
    uint32_t max_values;

    struct interner pairs;  /* each a key, a NUL and a value */
    struct interner events; /* each a digit of flags, a name, a NUL and a unit */
};

void label_index_free(struct label_index *list);
/* Returns false if memory runs out. */
bool label_index_add(struct label_index *list, const struct profile *totals) MUST_CHECK;
/* Writes members of an open object. Call it last. */
void label_index_write(struct label_index *list, struct json_writer *json);
