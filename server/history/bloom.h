/* A Bloom filter of a file's labels, which its row in the catalogue has. With it, a query need not
 * open the files that cannot have its samples. */
#pragma once

#include "core/history/labels.h"

enum { MAX_BLOOM_BYTES = 1024 };

struct bloom {
    size_t size;
    uint8_t bits[MAX_BLOOM_BYTES];
};

/* `sender` may be NULL. */
void bloom_make(struct bloom *bloom, const struct profile *profile,
                const struct label_pairs *sender);
/* Returns false only if no sample can pass the filter. */
bool bloom_may_match(const uint8_t *bits, size_t size, const struct label_pairs *filter);
