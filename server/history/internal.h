/* What the history's own files share. */
#pragma once

#include "core/base/text.h"
#include "core/history/folder.h"
#include "server/history/file_cache.h"
#include "server/history/levels.h"
#include "server/store/database.h"
#include "server/store/objects.h"

#include <inttypes.h>
#include <stdatomic.h>

struct history {
    struct store *store;
    struct database *database;
    int folder; /* an agent's, or -1 */
    struct history_options options;
    struct file_cache cache;
    struct job *job;
    atomic_bool is_stopping;
    atomic_uint_fast64_t stored, duplicates, dropped;

    pthread_mutex_t labels_lock;
    int64_t labels_day;
    struct map counted_labels; /* the hashes that the store is known to have for that day */

    pthread_mutex_t upkeep_lock; /* held for a round of upkeep; it guards the next two */
    struct map damaged;          /* the hashes of pieces that roll-ups pass over for now */
    int64_t damaged_since;
};

/* Rows of history_state. */
#define STATE_BYTES "bytes"             /* of roll-ups, and of the segments that are rolled up */
#define STATE_IDS_HORIZON "ids horizon" /* the IDs of earlier segments may be forgotten */
#define STATE_HORIZON "horizon "        /* then a level: its earlier windows may be incomplete */

void state_add_bytes(struct session *session, int64_t bytes);

/* An object stays this long after it is replaced, for the queries that have listed it. */
enum { READERS_SECONDS = 300 };

struct object_key history_key(const char *name);
/* Returns a file with these bytes, or -1. */
int memory_file_with(const struct buffer *bytes, struct error *err);
/* A measure of the time that it takes to add a profile to a sum. */
int64_t cost_of(const struct profile *profile);

/* label_limits.c */

/* Counts the segment's label values towards the day's limits. Fails with ERANGE past them. */
bool count_label_values(struct history *history, const struct profile *profile,
                        const struct label_pairs *sender, struct error *err) MUST_CHECK;
/* How many values the key had on one of the last days. */
int64_t label_value_count(struct session *session, const char *key);
void forget_old_label_values(struct session *session);

/* Each of these does a part of what is due, and sets *has_worked if there was any. Unless `hurry`
 * is 0, what arrived up to that time does not wait for late segments. The caller must hold the
 * upkeep's lock. */
bool roll_up_segments(struct history *history, int64_t hurry, bool *has_worked, struct error *err)
    MUST_CHECK;
bool roll_up_windows(struct history *history, int64_t hurry, bool *has_worked, struct error *err)
    MUST_CHECK;
bool expire_history(struct history *history, bool *has_worked, struct error *err) MUST_CHECK;

/* What history_ids keeps of a segment's ID. Its sender's hour has only a few hundred. */
static inline struct short_text kept_id(const struct segment_id *id)
{
    struct short_text kept;
    snprintf(kept.text, sizeof kept.text, "%" PRIx64 " ",
             hash_bytes(id->text, strlen(id->text)) >> 8 | UINT64_C(1) << 55);
    return kept;
}

/* Words a query's lack of memory as its client's to fix. Returns false. */
bool explain_query_failure(struct error *err);
