/* From Linux 6.19 the kernel can defer a sample's user call chain until the thread returns to user
 * code, and then writes it in a record of its own. A cookie links the two. */
#pragma once

#include "collector/records/record.h"
#include "core/base/map.h"

/* Zero-initialised means empty. */
struct deferred_chains {
    record_vec records;
    struct map index_by_key;
};

/* Keeps a copy of a RECORD_DEFERRED_CHAIN. Returns false when memory runs out. */
bool deferred_chains_add(struct deferred_chains *chains, const struct record *record) MUST_CHECK;
/* Forgets that record's copy. Returns false when memory runs out. */
bool deferred_chains_remove(struct deferred_chains *chains, const struct record *record) MUST_CHECK;
/* Completes a sample that waits for its chain, which stays valid until it is removed. Returns false
 * if the sample still waits. */
bool deferred_chains_complete(const struct deferred_chains *chains, struct record *record);
void deferred_chains_free(struct deferred_chains *chains);
