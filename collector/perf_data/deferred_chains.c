#include "collector/perf_data/deferred_chains.h"

static uint64_t key_of(const struct record *record)
{
    return hash_mix(record->sample.deferred_cookie, record->tid);
}

bool deferred_chains_add(struct deferred_chains *chains, const struct record *record)
{
    uint32_t index = (uint32_t)chains->records.count;
    /* Each event that wants the chain gets a record of it. */
    if (map_get(&chains->index_by_key, key_of(record)) != MAP_ABSENT)
        return true;
    struct record *clone = record_clone(record);
    if (!clone || !vec_push(&chains->records, clone)) {
        free(clone);
        return false;
    }
    return map_put(&chains->index_by_key, key_of(record), index);
}

bool deferred_chains_remove(struct deferred_chains *chains, const struct record *record)
{
    uint32_t index = map_get(&chains->index_by_key, key_of(record));
    if (index == MAP_ABSENT)
        return true;
    map_remove(&chains->index_by_key, key_of(record));
    struct record **items = chains->records.items;
    free(items[index]);
    items[index] = items[--chains->records.count];
    return index == chains->records.count ||
           map_put(&chains->index_by_key, key_of(items[index]), index);
}

bool deferred_chains_complete(const struct deferred_chains *chains, struct record *record)
{
    struct sample_record *sample = &record->sample;
    if (record->kind != RECORD_SAMPLE || !sample->deferred_cookie)
        return true;
    uint32_t index = map_get(&chains->index_by_key, key_of(record));
    if (index == MAP_ABSENT)
        return false;
    const struct sample_record *deferred = &chains->records.items[index]->sample;
    sample->user_chain = deferred->user_chain;
    sample->chain_truncated = deferred->chain_truncated;
    sample->deferred_cookie = 0;
    return true;
}

void deferred_chains_free(struct deferred_chains *chains)
{
    records_clear(&chains->records);
    vec_free(&chains->records);
    map_free(&chains->index_by_key);
}
