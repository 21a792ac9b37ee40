/* Labels as a history sees them: as text, so that those of different profiles can be compared. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/profile/profile.h"

#define HOST_LABEL "host"
#define SERVICE_LABEL "service"

enum { MAX_SENDER_LABELS = 64, MAX_LABEL_KEY_BYTES = 200 };

struct label_pair {
    const char *key, *value;
};

/* The labels of a sender, which are sorted by key, or a filter. A sample passes a filter if it has
 * one of the values of each key, where "" stands for lacking the key. Zero-initialised means
 * empty. It owns its strings. */
struct label_pairs {
    VEC(struct label_pair) all;
    struct interner texts;
};

void label_pairs_free(struct label_pairs *pairs);
/* Appends to a filter. Returns false if memory runs out. */
bool label_pairs_add(struct label_pairs *filter, const char *key, const char *value) MUST_CHECK;
/* Sets or replaces a sender's label, with credentials masked. An empty value is ignored. Fails with
 * EINVAL if a sender cannot have it. */
bool label_pairs_set(struct label_pairs *labels, const char *key, const char *value,
                     struct error *err) MUST_CHECK;
/* Sets each line, which is KEY=VALUE. */
bool label_pairs_parse(struct label_pairs *labels, const char *lines, struct error *err) MUST_CHECK;
void label_pairs_print(const struct label_pairs *labels, struct buffer *out);
/* Returns the key's first value, or NULL. */
const char *label_pairs_get(const struct label_pairs *pairs, const char *key);

uint64_t hash_of_label(const char *key, const char *value); /* it is stored */

/* Whether the key tells one machine or one running copy of a program from the next, so that its
 * values grow with a fleet. */
bool is_instance_key(const char *key);
bool has_instance_key(const struct label_pairs *pairs);

/* Keys that only roll-ups have. */
#define SENDER_LABEL "@sender"     /* a hash of the labels of whoever sent the row */
#define SNAPSHOT_LABEL "@snapshot" /* SENDER:TIME of the snapshot that the row is part of */
#define COVERAGE_LABEL "@coverage" /* the row measures how much its sender reported */

/* All that is true of a sample. It borrows its strings. */
struct sample_labels {
    /* Those that filters see and roll-ups keep: its sender's, and then its own under other keys. */
    struct label_pair lasting[MAX_LABELS];
    size_t count;
    /* Numbers, IDs of threads and traces, and a key's further values. */
    const struct sample_label *fleeting[MAX_LABELS];
    size_t fleeting_count;
};

/* `sender` is NULL for a roll-up, whose rows have all their labels. */
void sample_labels_find(struct sample_labels *labels, const struct profile *profile,
                        label_set_id set, const struct label_pairs *sender);
const char *sample_labels_get(const struct sample_labels *labels, const char *key); /* or NULL */

enum label_verdict {
    LABELS_DIFFER,
    LABELS_LACK_KEYS, /* they pass the filter's keys that they have, but lack others */
    LABELS_MATCH,
};

/* A NULL filter matches everything. */
enum label_verdict filter_judge(const struct label_pairs *filter, const struct label_pair *labels,
                                size_t count);

/* Shards divide the values of one key by their hash. They are the nodes of a binary tree, numbered
 * as in a heap: the root holds every value, and shard n splits into 2n and 2n + 1. */
enum { ROOT_SHARD = 1, SHARD_DEPTH = 16 };

uint32_t leaf_shard_of(const char *value);

static inline uint32_t shard_above(uint32_t shard, unsigned depth)
{
    while (shard >> depth > 1)
        shard /= 2;
    return shard;
}

static inline bool shard_holds(uint32_t shard, uint32_t leaf)
{
    while (leaf > shard)
        leaf /= 2;
    return leaf == shard;
}
