#include "collector/records/record.h"

#include "core/base/cursor.h"

#include <stdio.h>
#include <sys/sysmacros.h>

/* Newer than the oldest kernel headers that hearth builds with. */
enum { MISC_MMAP_BUILD_ID = 1 << 14 };

static uint64_t optional_u64(struct cursor *in, uint64_t fields, uint64_t field)
{
    return fields & field ? cursor_u64(in) : 0;
}

static const uint64_t *words(struct cursor *in, uint64_t count)
{
    return (const uint64_t *)cursor_bytes(in, MIN(count, UINT32_MAX) * sizeof(uint64_t));
}

static void read_task(struct record *record, struct cursor *in)
{
    record->pid = cursor_u32(in);
    record->tid = cursor_u32(in);
}

/* The fields that follow the task in both a sample and the trailer of any other record. */
static void read_source(struct record *record, struct cursor *in, uint64_t fields)
{
    if (fields & PERF_SAMPLE_ID)
        record->event_id = cursor_u64(in);
    optional_u64(in, fields, PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)optional_u64(in, fields, PERF_SAMPLE_CPU);
}

static void read_chains(struct sample_record *sample, struct cursor *in)
{
    uint64_t count = cursor_u64(in);
    const uint64_t *entries = words(in, count);
    struct chain *current = NULL;
    for (size_t i = 0; entries && i < count; i++) {
        if (entries[i] < (uint64_t)PERF_CONTEXT_MAX) {
            if (current)
                current->count++;
            continue;
        }
        current = entries[i] == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
                  : entries[i] == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
                                                              : NULL;
        if (current)
            *current = (struct chain){ entries + i + 1, 0 };
    }
}

static void read_stack(struct sample_record *sample, struct cursor *in)
{
    uint64_t room = cursor_u64(in);
    if (room == 0)
        return;
    sample->stack = cursor_bytes(in, room);
    uint64_t filled = cursor_u64(in);
    sample->stack_size = MIN(filled, room);
    sample->stack_ended_early = filled < room;
}

static void read_sample(struct record *record, const struct perf_event_attr *attr, uint16_t misc,
                        struct cursor *in)
{
    struct sample_record *sample = &record->sample;
    uint64_t fields = attr->sample_type;
    record->kind = RECORD_SAMPLE;
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    record->event_id = optional_u64(in, fields, PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional_u64(in, fields, PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID)
        read_task(record, in);
    record->time = optional_u64(in, fields, PERF_SAMPLE_TIME);
    optional_u64(in, fields, PERF_SAMPLE_ADDR);
    read_source(record, in, fields);
    sample->period = fields & PERF_SAMPLE_PERIOD ? cursor_u64(in) : attr->sample_period;
    if (fields & PERF_SAMPLE_CALLCHAIN)
        read_chains(sample, in);
    sample->register_abi = optional_u64(in, fields, PERF_SAMPLE_REGS_USER);
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample->register_mask = attr->sample_regs_user;
        sample->registers = words(in, (uint64_t)__builtin_popcountll(sample->register_mask));
    }
    if (fields & PERF_SAMPLE_STACK_USER)
        read_stack(sample, in);
}

static void read_trailer(struct record *record, uint64_t fields, struct cursor *in)
{
    uint64_t present = fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    struct cursor trailer = *in;
    cursor_seek(&trailer, in->size - (size_t)__builtin_popcountll(present) * sizeof(uint64_t));
    if (fields & PERF_SAMPLE_TID)
        read_task(record, &trailer);
    record->time = optional_u64(&trailer, fields, PERF_SAMPLE_TIME);
    read_source(record, &trailer, fields);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->event_id = cursor_u64(&trailer);
    in->overrun |= trailer.overrun;
}

static void read_mapping(struct record *record, uint16_t misc, struct cursor *in)
{
    struct mapping_record *mapping = &record->mapping;
    record->kind = RECORD_MAPPING;
    read_task(record, in);
    mapping->start = cursor_u64(in);
    mapping->size = cursor_u64(in);
    mapping->file_offset = cursor_u64(in);
    struct cursor identity = cursor_slice(in, 24);
    if (misc & MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(&identity);
        const uint8_t *bytes = cursor_bytes(&identity, size);
        if (bytes) {
            mapping->build_id.size = size;
            memcpy(mapping->build_id.bytes, bytes, size);
        }
    } else {
        uint32_t major = cursor_u32(&identity), minor = cursor_u32(&identity);
        mapping->device = makedev(major, minor);
        mapping->inode = cursor_u64(&identity);
    }
    cursor_u64(in); /* protection and flags */
    mapping->path = cursor_string(in);
}

static void read_other(struct record *record, uint32_t type, uint16_t misc, struct cursor *in)
{
    switch (type) {
    case PERF_RECORD_MMAP2:
        read_mapping(record, misc, in);
        break;
    case PERF_RECORD_COMM:
        record->kind = RECORD_NAME;
        read_task(record, in);
        snprintf(record->name.text, sizeof record->name.text, "%s", cursor_string(in));
        record->name.by_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        record->pid = cursor_u32(in);
        record->parent.pid = cursor_u32(in);
        record->tid = cursor_u32(in);
        record->parent.tid = cursor_u32(in);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(in); /* the event's id */
        /* fall through */
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = RECORD_LOST_SAMPLES;
        record->lost = cursor_u64(in);
        break;
    case PERF_RECORD_THROTTLE:
        record->kind = RECORD_THROTTLE;
        break;
    case PERF_RECORD_UNTHROTTLE:
        record->kind = RECORD_UNTHROTTLE;
        break;
    default:
        break;
    }
}

bool record_decode(struct record *record, const struct perf_event_attr *attr, const void *bytes,
                   size_t size)
{
    memset(record, 0, sizeof *record);
    struct cursor in = cursor_over(bytes, size);
    uint32_t type = cursor_u32(&in);
    uint16_t misc = cursor_u16(&in);
    cursor_u16(&in);
    if (type == PERF_RECORD_SAMPLE) {
        read_sample(record, attr, misc, &in);
    } else {
        if (attr->sample_id_all)
            read_trailer(record, attr->sample_type, &in);
        read_other(record, type, misc, &in);
    }
    return !in.overrun;
}
