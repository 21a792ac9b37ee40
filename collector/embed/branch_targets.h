/* Symbolizes the targets of calls and jumps in embedded code. */
#pragma once

#include "collector/modules/module_files.h"
#include "core/disasm/disasm.h"

/* Zero-initialised means empty. */
struct branch_targets {
    VEC(struct branch_target) all;
    struct map seen;
};

/* Records the targets that are outside the code. Returns false if memory runs out. */
bool branch_targets_add(struct branch_targets *targets, module_id module,
                        const struct machine_code *code, const struct listing *listing) MUST_CHECK;
/* Call once all code is in the profile, since a target inside any of it must get no location. */
void branch_targets_name(struct branch_targets *targets, struct builder *builder,
                         struct module_cache *cache);
void branch_targets_free(struct branch_targets *targets);
