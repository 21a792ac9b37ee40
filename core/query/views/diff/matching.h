/* Matches the functions of two profiles, even if a rebuild or another tool changed their addresses,
 * modules or names. */
#pragma once

#include "core/profile/profile.h"
#include "core/query/views/diff/side_index.h"

#define NO_FUNCTION UINT32_MAX

/* One function, matched across the sides. A side may have several functions in one match if the
 * other side cannot distinguish them. */
struct match {
    function_id function[SIDES]; /* the first of each side's, or NO_FUNCTION */
    uint32_t members[SIDES];     /* how many each side has */
    uint32_t module_group;       /* of its module, as in `module_group_of` */
    /* A pool represents all of a module's unnamed code, whose addresses are meaningless in another
     * build. */
    bool is_pool;
    bool is_unnamed; /* a pool, or one unnamed function of a build that both sides have */
    bool is_same_build;
    const char *name; /* to show; lives as long as the matching and the profiles */
};

/* Zero-initialise it. It borrows from the profiles. */
struct matching {
    const struct profile *profiles[SIDES];
    VEC(struct match) matches;
    u32_vec match_of[SIDES];        /* by function */
    u32_vec module_group_of[SIDES]; /* by module; matching modules have the same number */
    struct interner pool_names;
};

/* Returns false if memory runs out. */
bool matching_build(struct matching *matching, const struct profile *base,
                    const struct profile *new) MUST_CHECK;
void matching_free(struct matching *matching);

/* The side to take a match's key, module and file from. */
static inline enum side_index match_side(const struct match *match)
{
    return match->function[NEW] == NO_FUNCTION ? BASE : NEW;
}

/* Returns the function's module on that side, or NULL. */
const struct module *match_module(const struct matching *matching, const struct match *match,
                                  enum side_index side);
/* Returns false if that side lacks the function, or if its format has no module names. */
bool match_has_module(const struct matching *matching, const struct match *match,
                      enum side_index side);
