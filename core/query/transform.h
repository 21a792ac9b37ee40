/* The steps that reshape or drop stacks, as a request gives them. docs/api.md says what each does,
 * and reshape.h does it. */
#pragma once

#include "core/query/params.h"

enum transform_kind {
    /* These drop samples. */
    TRANSFORM_FOCUS,
    TRANSFORM_FOCUS_CALLERS,
    TRANSFORM_SUBTREE,
    TRANSFORM_DROP,
    TRANSFORM_DSO,
    TRANSFORM_NO_IDLE,
    /* These keep them all. */
    TRANSFORM_MERGE,
    TRANSFORM_FOLD_DSO,
    TRANSFORM_FOLD_RECURSION,
    TRANSFORM_NO_RECURSION,
    TRANSFORM_NO_INLINE,
    TRANSFORM_NO_KERNEL,
    TRANSFORM_KINDS,
};

enum transform_operand { OPERAND_NONE, OPERAND_FUNCTION, OPERAND_MODULE, OPERAND_PATH };

struct transform_spec {
    const char *name; /* of its parameter */
    enum transform_operand operand;
};
extern const struct transform_spec transform_specs[TRANSFORM_KINDS];

struct transform {
    enum transform_kind kind;
    const char *operand; /* borrowed; "" if the kind has none */
};

typedef VEC(struct transform) transform_list;

/* Takes every transform's parameter, and lists them in the order given. */
bool transforms_parse(transform_list *transforms, struct params *params, struct error *err)
    MUST_CHECK;
bool transforms_drop_samples(const transform_list *transforms);
