#include "server/history/bloom.h"

#include "core/profile/labels.h"

#include <string.h>

enum { PROBES = 4, PROBE_SHIFT = 16, BYTES_FOR_A_LABEL = 2, MIN_BYTES = 8 };

static size_t bit_of(uint64_t hash, unsigned probe, size_t size)
{
    return (hash >> probe * PROBE_SHIFT) % (size * 8);
}

static void add_label(struct bloom *bloom, const char *key, const char *value)
{
    uint64_t hash = hash_of_label(key, value);
    for (unsigned probe = 0; probe < PROBES; probe++) {
        size_t bit = bit_of(hash, probe, bloom->size);
        bloom->bits[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
}

void bloom_make(struct bloom *bloom, const struct profile *profile,
                const struct label_pairs *sender)
{
    size_t labels = profile->labels.count + (sender ? sender->all.count : 0);
    *bloom = (struct bloom){ MIN(MIN_BYTES + labels * BYTES_FOR_A_LABEL, (size_t)MAX_BLOOM_BYTES) };
    for (size_t i = 0; sender && i < sender->all.count; i++)
        add_label(bloom, sender->all.items[i].key, sender->all.items[i].value);
    for (size_t id = 1; id < profile->labels.count; id++) {
        const struct sample_label *label = &profile->labels.items[id];
        add_label(bloom, profile_string(profile, label->key), label_value(profile, label));
    }
}

static bool may_have(const uint8_t *bits, size_t size, struct label_pair label)
{
    uint64_t hash = hash_of_label(label.key, label.value);
    for (unsigned probe = 0; probe < PROBES; probe++) {
        size_t bit = bit_of(hash, probe, size);
        if (!(bits[bit / 8] & 1U << bit % 8))
            return false;
    }
    return true;
}

bool bloom_may_match(const uint8_t *bits, size_t size, const struct label_pairs *filter)
{
    const char *judged = NULL;
    vec_each(required, &filter->all) {
        bool may_match = !size || required->key == judged;
        judged = required->key;
        vec_each(label, &filter->all)
            may_match = may_match || (label->key == required->key &&
                                      (!label->value[0] || may_have(bits, size, *label)));
        if (!may_match)
            return false;
    }
    return true;
}
