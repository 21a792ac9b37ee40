#include "collector/records/record.h"
#include "core/base/oom.h"

#include <string.h>

static void *append(char **next, const void *bytes, size_t size)
{
    if (size)
        memcpy(*next, bytes, size);
    *next += size;
    return *next - size;
}

/* The sizes of what a record points to. */
struct parts {
    bool has_sample, has_path;
    size_t kernel, user, registers, frames, counts, calls, raw, tail;
};

static struct parts parts_of(const struct record *record)
{
    const struct sample_record *sample = &record->sample;
    if (record->kind == RECORD_MAPPING || record->kind == RECORD_KERNEL_MAPPING ||
        record->kind == RECORD_KERNEL_SYMBOL || record->kind == RECORD_CGROUP)
        return (struct parts){ .has_path = true, .tail = strlen(record->mapping.path) + 1 };
    if (record->kind == RECORD_PROCESS)
        return (struct parts){ .tail = record->reading.argument_bytes };
    if (record->kind != RECORD_SAMPLE && record->kind != RECORD_WAIT_STACK &&
        record->kind != RECORD_WAKER_STACK && record->kind != RECORD_SCHED_TRACEPOINT &&
        record->kind != RECORD_DEFERRED_CHAIN)
        return (struct parts){ 0 };
    return (struct parts){
        .has_sample = true,
        .kernel = sample->kernel_chain.count * sizeof(uint64_t),
        .user = sample->user_chain.count * sizeof(uint64_t),
        .registers = sample->register_mask
                         ? (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t)
                         : 0,
        .frames = sample->interpreter.count * sizeof(struct chain_frame),
        .counts = sample->counts.count * sizeof(uint64_t),
        .calls = sample->calls.count * sizeof(uint64_t),
        .raw = sample->raw_size,
        .tail = sample->stack_size,
    };
}

size_t record_footprint(const struct record *record)
{
    struct parts parts = parts_of(record);
    return sizeof *record + parts.kernel + parts.user + parts.registers + parts.frames +
           parts.counts + parts.calls + parts.raw + parts.tail;
}

struct record *record_clone_into(void *memory, const struct record *record)
{
    struct parts parts = parts_of(record);
    struct record *clone = memory;
    *clone = *record;
    char *next = (char *)(clone + 1);
    if (parts.has_sample) {
        struct sample_record *sample = &clone->sample;
        sample->kernel_chain.addresses =
            append(&next, sample->kernel_chain.addresses, parts.kernel);
        sample->user_chain.addresses = append(&next, sample->user_chain.addresses, parts.user);
        sample->registers = append(&next, sample->registers, parts.registers);
        sample->interpreter.frames = append(&next, sample->interpreter.frames, parts.frames);
        sample->counts.items = append(&next, sample->counts.items, parts.counts);
        sample->calls.items = append(&next, sample->calls.items, parts.calls);
        sample->raw = append(&next, sample->raw, parts.raw);
        sample->stack = append(&next, sample->stack, parts.tail);
    } else if (parts.has_path) {
        clone->mapping.path = append(&next, record->mapping.path, parts.tail);
    } else if (record->kind == RECORD_PROCESS) {
        clone->reading.arguments = append(&next, record->reading.arguments, parts.tail);
    }
    clone->footprint = (size_t)(next - (char *)clone);
    return clone;
}

struct record *record_clone(const struct record *record)
{
    void *memory = oom_check(malloc(record_footprint(record)));
    return memory ? record_clone_into(memory, record) : NULL;
}

void record_prefetch(const struct record *clone)
{
    enum { CACHE_LINE = 64, MAX_BYTES = 4096 };
    for (size_t offset = 0; offset < MIN(clone->footprint, MAX_BYTES); offset += CACHE_LINE)
        __builtin_prefetch((const char *)clone + offset);
}

void records_clear(record_vec *records)
{
    vec_each(record, records)
        free(*record);
    records->count = 0;
}
