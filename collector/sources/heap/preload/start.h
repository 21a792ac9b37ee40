/* Finds the functions that the library stands in front of, and the recorder. */
#pragma once

#include "collector/sources/heap/preload/operators.h"
#include "collector/sources/heap/preload/sampler.h"

/* Until the start, these fail, or call the kernel directly. The C library's dlsym copes with that.
 */
extern struct next_functions {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    struct next_operator operators[OPERATOR_COUNT];
} next;

/* Other libraries' constructors allocate before this one's runs, so each slow path calls this. */
void need_start(void);

/* Whether this code is in the file that has the next malloc, unless that is the C library. */
bool is_in_allocator(const void *code);
