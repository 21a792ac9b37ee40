/* Puts the machine code and the source lines of sampled functions into a profile, hottest first, so
 * that it can be annotated on a machine that has neither. Machine code is kept only for user
 * modules: kernel code contains absolute addresses, and JIT code is gone by the end. */
#pragma once

#include "collector/modules/module_files.h"
#include "collector/runtimes/reader/script_files.h"

enum { DEFAULT_CODE_LIMIT = 1 << 20, DEFAULT_SOURCE_LIMIT = 1 << 20 };
enum { OWN_SAMPLE_HEAT = 8 }; /* A sample in a callee adds 1 to the heat. */

/* Sizes in bytes before compression, including what the profile already has. 0 leaves that kind
 * out. */
struct embed_limits {
    uint64_t code, source;
};

struct embed_request {
    struct embed_limits limits;
    struct module_provider provider;
    /* For each stack, the number of samples that were already written out and freed. May be
     * NULL. */
    const u64_vec *earlier_samples;
    /* It is called between functions, and may be NULL. */
    bool (*should_stop)(void *context);
    void *context;
    const struct script_files *scripts; /* may be NULL */
};

/* A module whose files are gone is skipped. Running out of memory is noted in the builder. */
void embed_code_and_source(struct builder *builder, const struct embed_request *request);
