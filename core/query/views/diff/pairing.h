/* Groups the items of two sides in rounds, from the strictest key to the loosest. In each round,
 * the ungrouped items with the same key become a group if they include both sides. If memory runs
 * out, `failed` is set and stays set. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/interner.h"
#include "core/query/views/diff/side_index.h"

struct pairing {
    u32_vec group_of[SIDES]; /* MAP_ABSENT while an item has no group */
    uint32_t group_count;
    u32_vec key_of[SIDES]; /* in this round */
    struct interner keys;
    bool failed;
};

bool pairing_begin(struct pairing *pairing, size_t base_items, size_t new_items) MUST_CHECK;
/* Sets the item's key for this round, and empties the buffer. An empty key is ignored, and so is an
 * item that already has a group. */
void pairing_add_key(struct pairing *pairing, int side, uint32_t item, struct buffer *key);
void pairing_end_round(struct pairing *pairing);
/* Ends the last round. In it, items of one side are enough for a group, and each item without a key
 * gets its own. Groups are numbered from 0 as they are made. The lists are moved to `group_of`. */
bool pairing_finish(struct pairing *pairing, u32_vec group_of[SIDES]) MUST_CHECK;
void pairing_free(struct pairing *pairing);

static inline bool pairing_has(const struct pairing *pairing, int side, uint32_t item)
{
    return pairing->group_of[side].items[item] != MAP_ABSENT;
}
