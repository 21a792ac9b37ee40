/* The code that one process has mapped. The kernel reports no unmapping, but code can only run
 * where it was mapped last, so a new mapping simply replaces what it overlaps. */
#pragma once

#include "core/base/vec.h"

struct binary;

struct mapping {
    uint64_t start, end, file_offset;
    struct binary *binary; /* NULL for code that is in no file, such as JIT code */
    bool may_be_copy;      /* of a binary's code; not checked yet */
};

/* Zero-initialised means empty. It keeps each binary's count of users. */
typedef VEC(struct mapping) address_space;

/* Both return false if memory runs out. */
bool address_space_map(address_space *space, struct mapping mapping) MUST_CHECK;
bool address_space_copy(address_space *empty, const address_space *original) MUST_CHECK;
void address_space_clear(address_space *space);
/* Whether any of the range contains a binary's code, or may contain a copy of it. */
bool address_space_has_binary(const address_space *space, uint64_t start, uint64_t end);
const struct mapping *address_space_find(const address_space *space,
                                         uint64_t address); /* or NULL */
