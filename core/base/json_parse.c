/* jansson never sees a failed allocation here: that jumps out of the parse. So that the jump leaks
 * nothing, a parse lists what it allocates, and frees nothing until its end. */
#include "core/base/json_parse.h"

#include "core/base/shortage.h"
#include "core/base/vec.h"

#include <setjmp.h>

struct parse {
    VEC(void *) allocated, unwanted;
    jmp_buf no_memory;
};

/* jansson's allocator takes no context. */
static _Thread_local struct parse *under_way; // NOLINT(*-avoid-non-const-global-variables)

static void *allocate(size_t size)
{
    void *block = shortage_watch(malloc(size));
    if (!under_way || (block && vec_push(&under_way->allocated, block)))
        return block;
    free(block);
    longjmp(under_way->no_memory, 1);
}

static void release(void *block)
{
    if (!under_way)
        free(block);
    else if (!vec_push(&under_way->unwanted, block))
        longjmp(under_way->no_memory, 1);
}

__attribute__((constructor)) static void install_allocator(void)
{
    json_set_alloc_funcs(allocate, release);
}

static bool try_parse(json_t **value, const void *text, size_t size, size_t flags,
                      json_error_t *fault)
{
    if (setjmp(under_way->no_memory) != 0)
        return false;
    *value = json_loadb(text, size, flags, fault);
    return true;
}

json_t *json_parse(const void *text, size_t size, size_t flags, json_error_t *fault)
{
    struct parse parse = { 0 };
    json_t *value = NULL;
    under_way = &parse;
    bool had_memory = try_parse(&value, text, size, flags, fault);
    under_way = NULL;
    vec_each(block, had_memory ? &parse.unwanted : &parse.allocated)
        free(*block);
    vec_free(&parse.allocated);
    vec_free(&parse.unwanted);
    if (!had_memory && fault)
        *fault = (json_error_t){ .text = "out of memory" };
    return value;
}
