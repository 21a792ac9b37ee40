/* The first half of a redaction: what must be rewritten, where the rest is only left out. */
#pragma once

#include "core/profile/kernel_pointers.h"
#include "core/profile/profile.h"

/* Zero-initialise it. */
struct rewritten_profile {
    /* To copy from, and for nothing else. It has its own strings, functions and locations, and
     * shares the other tables with the original, which must outlive it. */
    struct profile profile;
    struct interner texts;
    struct pointer_mask pointers;
    struct buffer scratch;
    bool failed;
};

/* Rewrites the names and addresses that hold what the enum omission bits leave out. Functions get
 * their plain names. False when memory runs out. */
bool profile_rewrite(struct rewritten_profile *rewritten, const struct profile *original,
                     uint32_t omissions) MUST_CHECK;
void rewritten_profile_free(struct rewritten_profile *rewritten);
