/* The names and bounds of the stubs that share a blob, such as call_stub and the intrinsics for
 * copying arrays and for cryptography. */
#pragma once

#include "collector/runtimes/jvm/vm_structs.h"

struct stub {
    uint64_t start, end;
    char name[64];
};

/* Zero-initialise it, and set `vm`. */
struct stubs {
    const struct vm *vm;
    bool has_searched;
    uint64_t list;       /* the address of the pointer to the newest description, or 0 */
    uint64_t newest;     /* of those that have been read */
    size_t start_offset; /* in a description */
    VEC(struct stub) all;
};

/* Returns the stub that contains the address, or NULL. It lasts until the next call. */
const struct stub *stubs_find(struct stubs *stubs, uint64_t address);
