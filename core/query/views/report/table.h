/* Self and total weight, grouped by any mix of keys. A sample counts once in a row's total,
 * however often recursion puts the row's function on its stack. */
#pragma once

#include "core/query/tree/call_tree.h"

enum report_key {
    KEY_COMM,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_DSO,
    KEY_SYMBOL,
    KEY_SRCLINE,
    KEY_CMDLINE,
    KEY_LABEL, /* one key for each of the tree's label columns */
    REPORT_KEYS = KEY_LABEL + MAX_LABEL_COLUMNS,
};

static inline bool is_label_key(unsigned key)
{
    return key >= KEY_LABEL && key < REPORT_KEYS;
}

/* The part of a row's key that comes from a frame. Fields that are not grouped by are 0. */
struct code_key {
    module_id module;
    function_id function;
    string_id file;
    uint32_t line;
};

struct report_row {
    const struct group_key *task;
    const struct code_key *code;
    struct amount self, total;
};

/* Set `keys` and `tree.labels.columns`, and zero the rest. */
struct report_table {
    bool keys[REPORT_KEYS];
    struct call_tree tree;
    struct interner code_keys;
    VEC(struct report_row) rows; /* in no particular order */
};

bool report_table_build(struct report_table *table, const struct profile *profile,
                        const struct selection *selection, struct error *err) MUST_CHECK;
void report_table_free(struct report_table *table);
