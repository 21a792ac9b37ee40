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

/* What to remove from names and addresses. */
struct rewrites {
    bool source;
    bool arguments, programs; /* of the command lines in frame names */
    bool kernel_pointers;
    bool keeps_fields; /* so that the pointers in tracepoint fields must be rewritten too */
};

/* Functions also get their plain names. Returns false if memory runs out. */
bool profile_rewrite(struct rewritten_profile *rewritten, const struct profile *original,
                     struct rewrites rewrites) MUST_CHECK;
void rewritten_profile_free(struct rewritten_profile *rewritten);

/* Whether a function is named by a regular expression or a data: URL. */
bool profile_has_source_in_names(const struct profile *profile);
