/* Adds profiles up one at a time, in memory that follows the result and not the inputs. The result
 * is either a merge, for people, or a roll-up, which is only ever added to other sums. Adding
 * roll-ups gives the same totals as adding what they were made from.
 *
 * docs/reference/history.md says how events, builds and snapshots are combined. */
#pragma once

#include "core/history/sum/options.h"
#include "core/profile/builder.h"

struct sum_input {
    const struct profile *profile;
    int64_t start;                    /* its time 0 */
    const struct label_pairs *sender; /* the labels of all its samples; NULL for a roll-up */
    /* The part to add, within the sum's own period. What has no times counts if `start` is in it.
     */
    struct period period;
    int64_t order;          /* of two snapshots with one start, the higher is the later */
    bool is_sender_private; /* its labels get LABEL_IS_PRIVATE, but for the filter's keys */
};

struct sum;

struct sum *sum_new(const struct sum_options *options); /* returns NULL if memory runs out */
void sum_release(struct sum **variable);                /* for SCOPED; accepts NULL */

/* Add a host's samples in the order of time. Fails with E2BIG past the memory limit, with a text to
 * which the caller adds the fix. After a failure the sum can only be released. */
bool sum_add(struct sum *sum, const struct sum_input *input, struct error *err) MUST_CHECK;

size_t sum_memory(const struct sum *sum); /* about how many bytes it takes */

/* For the caller's own facts and notices. */
struct builder *sum_builder(struct sum *sum);

/* Returns the result, which borrows nothing, or NULL. Call it once. */
struct profile *sum_finish(struct sum *sum, struct error *err);
