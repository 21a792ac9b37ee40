/* The names that a program gives its threads through the threading module. */
#pragma once

#include "collector/runtimes/python/objects.h"

struct thread_name {
    uint64_t state; /* the address of the thread's PyThreadState */
    uint64_t first_seen, next_read;
    string_id name;
};

/* Zero-initialised means empty. */
struct thread_names {
    VEC(struct thread_name) all;
    struct map index_by_tid;
    uint64_t interpreter, active; /* the last that was used, and its threading._active */
    uint64_t next_search;
};

/* Returns the name of the current sample's thread, or 0. */
string_id thread_names_find(struct thread_names *names, const struct python_heap *heap,
                            const struct reader_context *context, uint32_t tid);
void thread_names_free(struct thread_names *names);
