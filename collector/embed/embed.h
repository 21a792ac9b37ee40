/* Puts the machine code and the source lines of sampled functions into a profile, hottest first,
 * so that it can be annotated on a machine that has neither. Only user modules have them: kernel
 * code holds absolute addresses, and JIT code is gone by the end. */
#pragma once

#include "collector/embed/module_files.h"

enum { USUAL_CODE_LIMIT = 1 << 20, USUAL_SOURCE_LIMIT = 1 << 20 };

/* In bytes before compression, with what the profile already holds. 0 leaves that kind out. */
struct embed_limits {
    uint64_t code, source;
};

struct embed_request {
    struct embed_limits limits;
    struct file_lender lender;
    /* By stack, the samples that have already left the profile's memory; or NULL. */
    const u64_vec *earlier_samples;
    /* Asked between functions; may be NULL. */
    bool (*should_stop)(void *context);
    void *context;
};

/* A module whose files are gone is passed over. Running out of memory is noted in the builder. */
void embed_code_and_source(struct builder *builder, const struct embed_request *request);
