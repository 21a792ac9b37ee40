#include "collector/records/record.h"

#include <string.h>

static void *place(char **room, const void *bytes, size_t size)
{
    if (size)
        memcpy(*room, bytes, size);
    *room += size;
    return *room - size;
}

struct record *record_clone(const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    size_t kernel = 0, user = 0, registers = 0, counts = 0, calls = 0, raw = 0, tail = 0;
    bool has_path = record->kind == RECORD_MAPPING || record->kind == RECORD_KERNEL_MAPPING ||
                    record->kind == RECORD_KERNEL_SYMBOL;
    if (record->kind == RECORD_SAMPLE) {
        kernel = sample->kernel_chain.count * sizeof(uint64_t);
        user = sample->user_chain.count * sizeof(uint64_t);
        registers = (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t);
        counts = sample->counts.count * sizeof(uint64_t);
        calls = sample->calls.count * sizeof(uint64_t);
        raw = sample->raw_size;
        tail = sample->stack_size;
    } else if (has_path) {
        tail = strlen(record->mapping.path) + 1;
    }
    size_t footprint = sizeof *record + kernel + user + registers + counts + calls + raw + tail;
    struct record *clone = malloc(footprint);
    if (!clone)
        return NULL;
    *clone = *record;
    clone->footprint = footprint;
    char *room = (char *)(clone + 1);
    if (record->kind == RECORD_SAMPLE) {
        clone->sample.kernel_chain.addresses = place(&room, sample->kernel_chain.addresses, kernel);
        clone->sample.user_chain.addresses = place(&room, sample->user_chain.addresses, user);
        clone->sample.registers = place(&room, sample->registers, registers);
        clone->sample.counts.items = place(&room, sample->counts.items, counts);
        clone->sample.calls.items = place(&room, sample->calls.items, calls);
        clone->sample.raw = place(&room, sample->raw, raw);
        clone->sample.stack = place(&room, sample->stack, tail);
    } else if (has_path) {
        clone->mapping.path = place(&room, record->mapping.path, tail);
    }
    return clone;
}

void records_clear(record_vec *records)
{
    vec_each(record, records)
        free(*record);
    records->count = 0;
}
