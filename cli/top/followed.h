/* The tasks that each new recorder of `top` must attach to, so that none is lost when one recorder
 * replaces another: those that were asked for and still run. */
#pragma once

#include "collector/events/target.h"

/* Zero-initialise it. It lasts as long as the process. */
struct followed {
    bool all_own;        /* set it to follow every process that this user may sample */
    struct target asked; /* only its kind and ids */
};

bool followed_begin(struct followed *followed, const struct target *target) MUST_CHECK;
/* Replaces the target's IDs. Returns false if it needs some and none are left. */
bool followed_list(struct followed *followed, struct target *target);
