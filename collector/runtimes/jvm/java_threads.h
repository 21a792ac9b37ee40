/* The names that Java gives its threads. The kernel keeps only their first 15 bytes, and Java 8
 * does not pass them on at all.
 *
 * A name is a String on the heap, where objects move. So the class of each object on the way is
 * checked, and the name counts only if a second reading finds the same. */
#pragma once

#include "collector/runtimes/jvm/vm_structs.h"

struct java_thread {
    uint64_t address; /* of its JavaThread, or 0 */
    uint64_t next_reading;
    uint32_t misses;
    string_id name;
};

/* Zero-initialise it, and set `vm`. */
struct java_threads {
    const struct vm *vm;
    VEC(struct java_thread) all;
    struct map index_by_tid;
    uint32_t name_offset, value_offset, coder_offset; /* of those fields; 0 until they are found */
};

void java_threads_free(struct java_threads *threads);
/* For the thread of the current sample. Returns 0 if it has no name that can be read. */
string_id java_threads_find(struct java_threads *threads, uint32_t tid);
