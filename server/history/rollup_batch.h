/* Makes roll-ups of some pieces, and puts them in the catalogue in the same transaction that marks
 * the pieces as used. So whatever crashes, each sample is in a level once or not yet. */
#pragma once

#include "server/history/bloom.h"
#include "server/history/reading.h"

/* The most that a batch reads, in files and in rows. */
enum { BATCH_FILES = 2000, BATCH_COST = 8000000 };

/* A roll-up that is being added up. Set the kind, and zero the rest. */
struct draft {
    enum rollup_kind kind;
    uint32_t shard;
    struct sum *sum;
    struct period extent;
    int64_t added;
    bool is_full; /* it ends for lack of memory, and a sibling follows */
};

struct made_rollup {
    struct piece piece;
    struct bloom bloom;
};

/* Set the fields up to `fleet`, and zero the rest. */
struct batch {
    struct history *history;
    unsigned level; /* these three are of what it makes */
    int64_t start;
    bool is_rolled;
    struct draft fleet; /* if its kind is FLEET_STACKS, it gets what is made of HOST_STACKS */

    piece_list inputs, used;
    int64_t cost;
    uint64_t draft_memory;
    VEC(struct made_rollup) made;
    bool is_committed;
};

void batch_free(struct batch *batch); /* deletes what was made, unless it was committed */

/* Adds to `inputs`, unless the piece is known to be damaged. Returns false once the batch is full.
 * A lack of memory is noted in the session. */
bool batch_offer(struct batch *batch, const struct piece *piece, struct session *session);

/* Reads the inputs, and adds each to all the drafts. An input goes to the shard at that depth
 * above its own, so they must come in the order of their shards.
 *
 * The drafts share the memory of a merge. One that has no room for the next input is stored as it
 * is, and that input begins a sibling. */
bool batch_make(struct batch *batch, struct draft *drafts, const unsigned *depths, size_t count,
                struct error *err) MUST_CHECK;

/* Appends the names of the used pieces to an SQL text, as ('a', 'b'). */
void batch_add_names(const struct batch *batch, struct buffer *sql);

/* Runs a statement that must change one row for each used piece, and commits what was made. If the
 * rows have changed since they were read, another replica was faster: it then succeeds without
 * `is_committed`. `more_bytes` is what the statement adds to STATE_BYTES. */
bool batch_commit(struct batch *batch, struct session *session, struct buffer *sql,
                  int64_t more_bytes, struct error *err) MUST_CHECK;

/* Siblings are roll-ups of one kind, window and shard. Those below this cost are joined. */
enum { UNJOINABLE_COST = 2000000 };
#define JOINABLE "cost < 2000000"
