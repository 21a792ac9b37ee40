#include "collector/records/record.h"

#include "collector/records/wire.h"

#include <stdio.h>
#include <sys/sysmacros.h>

/* These are newer than the oldest kernel headers that hearth builds with. */
enum { MISC_MMAP_BUILD_ID = 1 << 14, MISC_DROPPED_BY_FILTER = 1 << 15, BRANCH_HW_INDEX = 1 << 17 };

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { USUAL_MAX_STACK = 127 };

static uint64_t optional_u64(struct wire *in, uint64_t fields, uint64_t field)
{
    return fields & field ? wire_u64(in) : 0;
}

static const uint64_t *words(struct wire *in, uint64_t count)
{
    in->in.overrun |= in->in.pos % sizeof(uint64_t) != 0;
    uint64_t *items = (uint64_t *)cursor_bytes(&in->in, MIN(count, UINT32_MAX) * sizeof *items);
    for (size_t i = 0; items && in->big_endian && i < count; i++)
        items[i] = __builtin_bswap64(items[i]);
    return items;
}

static void read_task(struct record *record, struct wire *in)
{
    record->pid = wire_u32(in);
    record->tid = wire_u32(in);
}

/* The fields that follow the task in both a sample and the trailer of any other record. */
static void read_source(struct record *record, struct wire *in, uint64_t fields)
{
    if (fields & PERF_SAMPLE_ID)
        record->event_id = wire_u64(in);
    optional_u64(in, fields, PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU) {
        record->cpu = wire_u32(in);
        wire_u32(in);
    }
}

static void read_counts(struct sample_record *sample, uint64_t format, struct wire *in)
{
    uint64_t times = (uint64_t)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    uint64_t each =
        1 + (uint64_t)__builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
    struct wire ahead = *in;
    uint64_t members = wire_u64(&ahead);
    sample->counts.count =
        format & PERF_FORMAT_GROUP ? 1 + times + MIN(members, UINT16_MAX) * each : times + each;
    sample->counts.items = words(in, sample->counts.count);
}

static void read_chains(struct sample_record *sample, uint16_t max_stack, struct wire *in)
{
    uint64_t count = wire_u64(in);
    const uint64_t *entries = words(in, count);
    struct chain *current = sample->in_kernel ? &sample->kernel_chain : &sample->user_chain;
    current->addresses = entries;
    for (size_t i = 0; entries && i < count; i++) {
        size_t first = i;
        while (i < count && entries[i] < (uint64_t)PERF_CONTEXT_MAX)
            i++;
        if (current)
            current->count += i - first;
        if (i == count)
            break;
        if (entries[i] == CONTEXT_USER_DEFERRED && i + 1 < count) {
            sample->deferred_cookie = entries[i + 1];
            break;
        }
        current = entries[i] == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
                  : entries[i] == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
                                                              : NULL;
        if (current)
            *current = (struct chain){ entries + i + 1, 0 };
    }
    /* Before Linux 4.7 the context markers counted toward the limit. */
    sample->chain_truncated =
        max_stack ? sample->kernel_chain.count + sample->user_chain.count >= max_stack
                  : count >= USUAL_MAX_STACK;
}

static void read_branches(struct sample_record *sample, uint64_t wanted, struct wire *in)
{
    uint64_t count = wire_u64(in);
    optional_u64(in, wanted, BRANCH_HW_INDEX);
    count = MIN(count, UINT16_MAX) * 3;
    const uint64_t *items = words(in, count);
    if (wanted & PERF_SAMPLE_BRANCH_CALL_STACK)
        sample->calls = (struct words){ items, count };
}

static enum cpu_domain domain_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_HYPERVISOR:
        return DOMAIN_HYPERVISOR;
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return DOMAIN_GUEST_KERNEL;
    case PERF_RECORD_MISC_GUEST_USER:
        return DOMAIN_GUEST_USER;
    default:
        return DOMAIN_HOST;
    }
}

static bool is_kernel(uint16_t misc)
{
    return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static void read_stack(struct sample_record *sample, struct wire *in)
{
    uint64_t capacity = wire_u64(in);
    if (capacity == 0)
        return;
    sample->stack = cursor_bytes(&in->in, capacity);
    uint64_t filled = wire_u64(in);
    sample->stack_size = MIN(filled, capacity);
    sample->stack_ended_early = filled < capacity;
}

/* An interrupt can arrive after the thread has entered the kernel, although the event counts only
 * user code. The address at which it entered the kernel is the nearest one that is known. */
static void undo_skid_into_kernel(struct sample_record *sample)
{
    sample->in_kernel = sample->ip_is_precise = false;
    sample->kernel_chain.count = 0;
    sample->ip = sample->user_chain.count ? sample->user_chain.addresses[0] : 0;
}

static void read_sample(struct record *record, const struct perf_event_attr *attr, uint16_t misc,
                        struct wire *in)
{
    struct sample_record *sample = &record->sample;
    uint64_t fields = attr->sample_type;
    record->kind = RECORD_SAMPLE;
    sample->domain = domain_of(misc);
    sample->in_kernel = is_kernel(misc);
    sample->chain_only = !(fields & PERF_SAMPLE_STACK_USER);
    sample->ip_is_precise = attr->precise_ip || misc & PERF_RECORD_MISC_EXACT_IP;
    record->event_id = optional_u64(in, fields, PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional_u64(in, fields, PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID)
        read_task(record, in);
    record->time = optional_u64(in, fields, PERF_SAMPLE_TIME);
    optional_u64(in, fields, PERF_SAMPLE_ADDR);
    read_source(record, in, fields);
    sample->period = fields & PERF_SAMPLE_PERIOD ? wire_u64(in) : attr->sample_period;
    if (fields & PERF_SAMPLE_READ)
        read_counts(sample, attr->read_format, in);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        read_chains(sample, attr->sample_max_stack, in);
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_size = wire_u32(in);
        sample->raw = cursor_bytes(&in->in, sample->raw_size);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        read_branches(sample, attr->branch_sample_type, in);
    sample->register_abi = optional_u64(in, fields, PERF_SAMPLE_REGS_USER);
    if (sample->register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample->register_mask = attr->sample_regs_user;
        sample->registers = words(in, (uint64_t)__builtin_popcountll(sample->register_mask));
    }
    if (fields & PERF_SAMPLE_STACK_USER)
        read_stack(sample, in);
    /* The fields that would come between are never asked for together with this one. */
    if (fields & SAMPLE_TYPE_CGROUP && cursor_left(&in->in) == sizeof sample->cgroup)
        sample->cgroup = wire_u64(in);
    if (sample->in_kernel && attr->exclude_kernel)
        undo_skid_into_kernel(sample);
}

/* This record is laid out like a sample that has only a user chain. */
static void read_deferred_chain(struct record *record, const struct perf_event_attr *attr,
                                struct wire *in)
{
    record->kind = RECORD_DEFERRED_CHAIN;
    uint64_t cookie = wire_u64(in);
    read_chains(&record->sample, attr->sample_max_stack, in);
    record->sample.deferred_cookie = cookie;
}

static void read_trailer(struct record *record, uint64_t fields, struct wire *in)
{
    uint64_t present = fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    struct wire trailer = *in;
    cursor_seek(&trailer.in,
                in->in.size - (size_t)__builtin_popcountll(present) * sizeof(uint64_t));
    if (fields & PERF_SAMPLE_TID)
        read_task(record, &trailer);
    record->time = optional_u64(&trailer, fields, PERF_SAMPLE_TIME);
    read_source(record, &trailer, fields);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->event_id = wire_u64(&trailer);
    in->in.overrun |= trailer.in.overrun;
}

static void read_file_identity(struct mapping_record *mapping, uint16_t misc, struct wire *in)
{
    struct wire identity = wire_slice(in, 24);
    if (misc & MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(&identity.in);
        const uint8_t *bytes = cursor_bytes(&identity.in, size);
        if (bytes) {
            mapping->build_id.size = size;
            memcpy(mapping->build_id.bytes, bytes, size);
        }
    } else {
        uint32_t major = wire_u32(&identity), minor = wire_u32(&identity);
        mapping->device = makedev(major, minor);
        mapping->inode = wire_u64(&identity);
        mapping->generation = wire_u64(&identity);
    }
    wire_u64(in); /* protection and flags */
}

static void read_mapping(struct record *record, uint32_t type, uint16_t misc, struct wire *in)
{
    struct mapping_record *mapping = &record->mapping;
    if (misc & PERF_RECORD_MISC_MMAP_DATA || domain_of(misc) != DOMAIN_HOST)
        return;
    record->kind = is_kernel(misc) ? RECORD_KERNEL_MAPPING : RECORD_MAPPING;
    read_task(record, in);
    mapping->start = wire_u64(in);
    mapping->size = wire_u64(in);
    mapping->file_offset = wire_u64(in);
    if (type == PERF_RECORD_MMAP2)
        read_file_identity(mapping, misc, in);
    mapping->path = cursor_string(&in->in);
}

static void read_kernel_symbol(struct record *record, struct wire *in)
{
    record->mapping.start = wire_u64(in);
    record->mapping.size = wire_u32(in);
    wire_u16(in); /* the symbol's type */
    bool is_removal = wire_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    record->mapping.path = cursor_string(&in->in);
    record->kind = is_removal ? RECORD_IGNORED : RECORD_KERNEL_SYMBOL;
}

static void read_switch(struct record *record, uint32_t type, uint16_t misc, struct wire *in)
{
    record->kind = RECORD_SWITCH;
    record->switched.out = misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->switched.preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    record->switched.knows_other = type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (record->switched.knows_other) {
        record->switched.other_pid = wire_u32(in);
        record->switched.other_tid = wire_u32(in);
    }
}

static void read_other(struct record *record, uint32_t type, uint16_t misc, struct wire *in)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(record, type, misc, in);
        break;
    case PERF_RECORD_KSYMBOL:
        read_kernel_symbol(record, in);
        break;
    case RECORD_TYPE_CGROUP:
        record->kind = RECORD_CGROUP;
        record->mapping.inode = wire_u64(in);
        record->mapping.path = cursor_string(&in->in);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        read_switch(record, type, misc, in);
        break;
    case PERF_RECORD_COMM:
        record->kind = RECORD_NAME;
        read_task(record, in);
        snprintf(record->name.text, sizeof record->name.text, "%s", cursor_string(&in->in));
        record->name.by_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        record->pid = wire_u32(in);
        record->parent.pid = wire_u32(in);
        record->tid = wire_u32(in);
        record->parent.tid = wire_u32(in);
        record->parent.is_synthesized = misc & PERF_RECORD_MISC_FORK_EXEC;
        break;
    case PERF_RECORD_LOST:
        wire_u64(in); /* the event's id */
        /* fall through */
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = misc & MISC_DROPPED_BY_FILTER ? RECORD_IGNORED : RECORD_LOST_SAMPLES;
        record->lost = wire_u64(in);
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

static bool decode(struct record *record, const struct perf_event_attr *attr, struct wire in)
{
    memset(record, 0, sizeof *record);
    uint32_t type = wire_u32(&in);
    uint16_t misc = wire_u16(&in);
    wire_u16(&in);
    if (type == PERF_RECORD_SAMPLE) {
        read_sample(record, attr, misc, &in);
    } else {
        if (attr->sample_id_all)
            read_trailer(record, attr->sample_type, &in);
        if (type == RECORD_TYPE_DEFERRED_CHAIN)
            read_deferred_chain(record, attr, &in);
        else
            read_other(record, type, misc, &in);
    }
    return !in.in.overrun;
}

bool record_decode(struct record *record, const struct perf_event_attr *attr, const void *bytes,
                   size_t size)
{
    return decode(record, attr, wire_over(bytes, size, false));
}

bool record_decode_big_endian(struct record *record, const struct perf_event_attr *attr,
                              void *bytes, size_t size)
{
    return decode(record, attr, wire_over(bytes, size, true));
}
