#include "core/query/transform.h"

#include <errno.h>
#include <string.h>

/* Each is a pass over the whole tree. */
enum { MOST_TRANSFORMS = 64 };

const struct transform_spec transform_specs[TRANSFORM_KINDS] = {
    [TRANSFORM_FOCUS] = { "focus", OPERAND_FUNCTION },
    [TRANSFORM_FOCUS_CALLERS] = { "focus-callers", OPERAND_FUNCTION },
    [TRANSFORM_SUBTREE] = { "subtree", OPERAND_PATH },
    [TRANSFORM_DROP] = { "drop", OPERAND_FUNCTION },
    [TRANSFORM_DSO] = { "dso", OPERAND_MODULE },
    [TRANSFORM_NO_IDLE] = { "no-idle", OPERAND_NONE },
    [TRANSFORM_MERGE] = { "merge", OPERAND_FUNCTION },
    [TRANSFORM_FOLD_DSO] = { "fold-dso", OPERAND_MODULE },
    [TRANSFORM_FOLD_RECURSION] = { "fold-recursion", OPERAND_FUNCTION },
    [TRANSFORM_NO_RECURSION] = { "no-recursion", OPERAND_NONE },
    [TRANSFORM_NO_INLINE] = { "no-inline", OPERAND_NONE },
    [TRANSFORM_NO_KERNEL] = { "no-kernel", OPERAND_NONE },
};

bool transforms_parse(transform_list *transforms, struct params *params, struct error *err)
{
    bool wanted[TRANSFORM_KINDS] = { false };
    for (unsigned kind = 0; kind < TRANSFORM_KINDS; kind++) {
        const struct transform_spec *spec = &transform_specs[kind];
        if (spec->operand != OPERAND_NONE)
            wanted[kind] = params_text(params, spec->name, NULL) != NULL;
        else if (!params_flag(params, spec->name, &wanted[kind], err))
            return false;
    }
    vec_each(param, &params->given) {
        for (unsigned kind = 0; kind < TRANSFORM_KINDS; kind++) {
            const struct transform_spec *spec = &transform_specs[kind];
            if (!wanted[kind] || !param->value[0] || strcmp(param->key, spec->name) != 0)
                continue;
            const char *operand = spec->operand == OPERAND_NONE ? "" : param->value;
            if (!vec_push(transforms, (struct transform){ kind, operand }))
                return error_no_memory(err);
        }
    }
    return transforms->count <= MOST_TRANSFORMS ||
           error_set(err, EINVAL, "a query takes at most %d transforms; leave some out",
                     MOST_TRANSFORMS);
}

bool transforms_drop_samples(const transform_list *transforms)
{
    vec_each(transform, transforms)
        if (transform->kind < TRANSFORM_MERGE)
            return true;
    return false;
}
