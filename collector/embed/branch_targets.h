/* Names what embedded code calls and jumps to. */
#pragma once

#include "collector/embed/module_files.h"
#include "core/disasm/disasm.h"

/* Zero-initialised means empty. */
struct branch_targets {
    VEC(struct branch_target) all;
    struct map seen;
};

/* Notes the targets that lie outside the code. False when memory runs out. */
bool branch_targets_add(struct branch_targets *targets, module_id module,
                        const struct machine_code *code, const struct listing *listing) MUST_CHECK;
/* Call once all code is in the profile, since a target inside any of it must get no location. */
void branch_targets_name(struct branch_targets *targets, struct builder *builder,
                         struct module_shelf *shelf);
void branch_targets_free(struct branch_targets *targets);
