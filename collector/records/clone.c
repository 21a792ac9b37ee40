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
    size_t kernel = 0, user = 0, registers = 0, tail = 0;
    if (record->kind == RECORD_SAMPLE) {
        kernel = sample->kernel_chain.count * sizeof(uint64_t);
        user = sample->user_chain.count * sizeof(uint64_t);
        registers = (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t);
        tail = sample->stack_size;
    } else if (record->kind == RECORD_MAPPING) {
        tail = strlen(record->mapping.path) + 1;
    }
    size_t footprint = sizeof *record + kernel + user + registers + tail;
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
        clone->sample.stack = place(&room, sample->stack, tail);
    } else if (record->kind == RECORD_MAPPING) {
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
