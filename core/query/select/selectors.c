#include "core/query/select/selectors.h"

#include <string.h>

#define SELECTOR_SPEC(id, ...) [SELECT_##id] = { __VA_ARGS__ },
const struct selector_spec selectors[SELECTOR_COUNT] = { SELECTORS(SELECTOR_SPEC) };

enum selector selector_find(const char *name)
{
    enum selector selector = 0;
    while (selector < SELECTOR_COUNT && strcmp(selectors[selector].name, name) != 0)
        selector++;
    return selector;
}

bool transforms_drop_samples(const transform_list *transforms)
{
    vec_each(transform, transforms)
        if (selectors[transform->kind].class != RESHAPES_STACKS)
            return true;
    return false;
}

bool transforms_show_interpreter(const transform_list *transforms)
{
    vec_each(transform, transforms)
        if (transform->kind == SELECT_SHOW_INTERPRETER)
            return true;
    return false;
}
