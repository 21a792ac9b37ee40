/* Which functions of two profiles are the same one, whatever a rebuild or another tool did to their
 * addresses, modules and names. */
#pragma once

#include "core/profile/profile.h"
#include "core/query/diff/noise.h"

#define NO_FUNCTION UINT32_MAX

/* One function as both sides have it. A side may have several for it, where the other cannot tell
 * them apart. */
struct match {
    function_id function[SIDES]; /* the first of each side's, or NO_FUNCTION */
    uint32_t members[SIDES];     /* how many each side has */
    uint32_t family;             /* of its module, as in `family_of` */
    /* It stands for all of a module's code without names, whose addresses mean nothing in another
     * build. It is never to be reported as a change. */
    bool is_pool;
    bool is_unnamed; /* as a pool is, or one such function of a build that both sides have */
    bool is_same_build;
    const char *name; /* to show; lives as long as the matching and the profiles */
};

/* Zero-initialise it. It borrows from the profiles. */
struct matching {
    const struct profile *profiles[SIDES];
    VEC(struct match) matches;
    u32_vec match_of[SIDES];  /* by function */
    u32_vec family_of[SIDES]; /* by module: a number that its counterparts share */
    struct interner pool_names;
};

/* False when memory runs out. */
bool matching_build(struct matching *matching, const struct profile *base,
                    const struct profile *new) MUST_CHECK;
void matching_free(struct matching *matching);

/* The side to take a match's key, module and file from. */
static inline enum side_index match_side(const struct match *match)
{
    return match->function[NEW] == NO_FUNCTION ? BASE : NEW;
}

/* Its module on that side, or NULL. */
const struct module *match_module(const struct matching *matching, const struct match *match,
                                  enum side_index side);
/* False if that side lacks the function, or its format names no modules. */
bool match_has_module(const struct matching *matching, const struct match *match,
                      enum side_index side);
