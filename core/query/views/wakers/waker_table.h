/* Ranks who woke the selected threads, by how long those had slept. A thread that waits for a lock
 * is woken by the one that releases it. */
#pragma once

#include "core/query/select/selection.h"

struct waker_row {
    thread_id thread;     /* 0 unless rows are by thread */
    function_id function; /* 0 unless rows are by function, and where the stack was not seen */
    int64_t waited_ns;    /* see sleep_blame */
    /* These are of the sleeps that it ended itself. */
    int64_t direct_ns, wakeups;
    uint32_t waiters; /* distinct threads */
    /* These account for the most time in the row, and are 0 if there is none. */
    stack_id stack;
    function_id waited_in;
    int64_t stack_ns, waited_in_ns;
};

/* Set the first three members, and zero the rest. */
struct waker_table {
    const struct profile *profile;
    bool by_thread, by_function;
    VEC(struct waker_row) rows; /* the longest first */
    int64_t slept_ns;           /* by the selected threads: that of the rows, and the next two */
    int64_t external_ns;        /* ended by an interrupt or a task that was not recorded */
    int64_t unfinished_ns;      /* with no wake-up in the profile */
};

/* Parses `thread`, `function` or both, with a comma between. */
bool waker_table_set_keys(struct waker_table *table, const char *keys, struct error *err)
    MUST_CHECK;
/* The selection is of the waits, whichever event it names. Fails with EINVAL, and says how to
 * record them, if the profile has no wake-ups. */
bool waker_table_build(struct waker_table *table, const struct selection *selection,
                       struct error *err) MUST_CHECK;
void waker_table_free(struct waker_table *table);

#define WAKER_DEFAULT_KEYS "function"
