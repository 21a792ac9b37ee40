/* The methods and lines at an address in compiled code. The JVM records them, as a PcDesc and a
 * chain of scopes, at calls and safepoints. An interrupted address takes the next record that the
 * code reaches. A call to a stub has no record, and takes what those on both sides of it share. */
#pragma once

#include "collector/runtimes/jvm/blobs.h"
#include "collector/runtimes/jvm/methods.h"

struct scope_match {
    frame_id frame; /* the innermost, with those that it is inlined into; 0 if none is recorded */
    bool is_exact;  /* the record is for this very address */
    bool is_unread; /* one of its methods is in doubt, which may pass */
};

struct scope_match scopes_find(struct methods *methods, const struct blob_layout *blob, uint64_t pc,
                               bool is_return_address);
