/* Finds the embedded code that holds an address. */
#pragma once

#include "core/profile/profile.h"

/* Zero-initialise it. It knows the rows that the profile had when it was built. */
struct code_index {
    const struct profile *profile;
    u32_vec rows; /* by module and address */
};

bool code_index_build(struct code_index *index, const struct profile *profile) MUST_CHECK;
void code_index_free(struct code_index *index);
/* NULL if none does. */
const struct code *code_index_find(const struct code_index *index, module_id module,
                                   uint64_t address);
