/* Groups the items of two sides in rounds, from the strictest key to the loosest. In each round,
 * the items still alone that have one key become a group, if both sides are among them. When memory
 * runs out `failed` is set and sticks. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/interner.h"
#include "core/query/diff/noise.h"

struct pairing {
    u32_vec group_of[SIDES]; /* MAP_ABSENT while an item is alone */
    uint32_t group_count;
    u32_vec key_of[SIDES]; /* in this round */
    struct interner keys;
    bool failed;
};

bool pairing_begin(struct pairing *pairing, size_t base_items, size_t new_items) MUST_CHECK;
/* Takes the key out of the buffer. An empty key, or an item that has its group, is passed over. */
void pairing_offer(struct pairing *pairing, int side, uint32_t item, struct buffer *key);
/* Ends a round. */
void pairing_settle(struct pairing *pairing);
/* Ends the last round, in which one side is enough for a group, and an item without a key is one by
 * itself. Groups are numbered from 0 in the order made, and the lists move to `group_of`. */
bool pairing_finish(struct pairing *pairing, u32_vec group_of[SIDES]) MUST_CHECK;
void pairing_free(struct pairing *pairing);

static inline bool pairing_has(const struct pairing *pairing, int side, uint32_t item)
{
    return pairing->group_of[side].items[item] != MAP_ABSENT;
}
