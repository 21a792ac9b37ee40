#include "collector/sources/perf/rings.h"

#include "collector/permissions/perf_access.h"
#include "core/base/io.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum {
    LARGEST_RECORD = 65536,
    SMALLEST_COPY = 2048,
    MIN_BURST_COPY = 8192,
    RECORD_OVERHEAD = 512,
    /* A sample takes the full size of the kernel's copy in a ring, however short its stack. */
    WANTED_SLACK_MS = 60,
    BURST_SLACK_MS = 25,
    MIN_SLACK_MS = 4,
    MIN_SLOTS = 4,
    SMALLEST_RING = 32 << 10,
    SPARE_PER_CPU = 48 << 10, /* the minimum that another recorder of the same user needs */
    DEFAULT_RING = 1 << 20,
    LARGEST_RING = 32 << 20,
    LARGEST_TASK_RING = 512 << 10,
    ALL_RINGS = 256 << 20,
    SMALLEST_FRUGAL_RING = 512 << 10,
    ALL_FRUGAL_RINGS = 16 << 20,
    LARGEST_SWITCH_RING = 4 << 20, /* some 25,000 switches with their wake-ups */
    LARGEST_SWITCH_RECORD = 256,   /* including a preceding loss record */
    WAIT_STACK_SLOTS = 512,
    MIN_WAIT_STACK_COPY = 16 << 10,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t wanted_size(const struct rings *rings, size_t cpus, uint64_t samples_per_second)
{
    uint64_t needed = samples_per_second * WANTED_SLACK_MS / 1000 * LARGEST_RECORD;
    size_t size = DEFAULT_RING;
    if (rings->is_frugal) {
        size = 2 * (size_t)MAX_DEEP_COPY;
        while (size > SMALLEST_FRUGAL_RING && size * cpus > ALL_FRUGAL_RINGS)
            size /= 2;
    } else if (rings->has_deep_copies) {
        needed = MAX(needed, (uint64_t)MIN_SLOTS * MAX_DEEP_COPY);
        size = MAX_DEEP_COPY;
    }
    while (size < needed && size < LARGEST_RING && size * 2 * cpus <= ALL_RINGS)
        size *= 2;
    return size;
}

static uint32_t copy_for_slots(size_t ring_size, uint64_t slots)
{
    uint64_t slot = ring_size / MAX(slots, MIN_SLOTS);
    if (slot >= LARGEST_RECORD)
        return MAX_STACK_COPY;
    return (uint32_t)(MAX(slot, SMALLEST_COPY + RECORD_OVERHEAD) - RECORD_OVERHEAD) & ~7u;
}

uint32_t ring_stack_copy(size_t ring_size, uint64_t samples_per_second)
{
    return copy_for_slots(ring_size, samples_per_second * MIN_SLACK_MS / 1000);
}

uint32_t ring_burst_stack_copy(size_t ring_size, uint64_t samples_per_second)
{
    uint32_t copy = copy_for_slots(ring_size, samples_per_second * BURST_SLACK_MS / 1000);
    return MAX(copy, MIN_BURST_COPY);
}

uint32_t ring_wait_stack_copy(size_t ring_size)
{
    size_t copy = MAX(ring_size / WAIT_STACK_SLOTS, MIN_WAIT_STACK_COPY);
    return (uint32_t)MIN(MIN(copy, ring_size / 4), MAX_STACK_COPY);
}

uint32_t ring_deep_stack_copy(size_t ring_size)
{
    return (uint32_t)MIN(ring_size / 2, (size_t)MAX_DEEP_COPY);
}

static void unmap_ring(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, page_size() + ring->size);
    ring->control = NULL;
}

static bool map_ring(struct ring *ring, size_t size)
{
    ring->size = MAX(size, page_size());
    void *memory =
        mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    ring->control = memory == MAP_FAILED ? NULL : memory;
    return ring->control != NULL;
}

static bool map_all(struct rings *rings, const size_t sizes[RING_ROLES])
{
    for (size_t i = 0; i < rings->all.count; i++)
        if (!map_ring(&rings->all.items[i], sizes[i % rings->roles]))
            return false;
    return true;
}

/* A ring's size is a power of two, so equal rings can leave nearly half of the budget unused. */
static bool use_rest_of_budget(struct rings *rings, struct error *err)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &limit);
    int64_t per_cpu = kernel_setting("perf_event_mlock_kb", 0) * 1024 - SPARE_PER_CPU;
    int64_t left =
        per_cpu * sysconf(_SC_NPROCESSORS_ONLN) + (int64_t)MIN(limit.rlim_cur, ALL_RINGS);
    vec_each(ring, &rings->all)
        left -= (int64_t)(page_size() + ring->size);
    for (size_t cpu = rings->all.count / rings->roles; cpu-- > 0;) {
        struct ring *ring = &rings->all.items[cpu * rings->roles + RING_SAMPLES];
        size_t size = ring->size;
        left -= (int64_t)size;
        if (left < 0)
            break;
        unmap_ring(ring);
        if (!map_ring(ring, size * 2))
            return map_ring(ring, size) || explain_no_ring(errno, err);
    }
    return true;
}

static void close_all(struct rings *rings)
{
    vec_each(ring, &rings->all) {
        unmap_ring(ring);
        close(ring->fd);
        copy_assembly_free(&ring->copy);
    }
    rings->all.count = 0;
}

/* A ring's wake-up watermark is fixed when its event is opened. */
static bool open_ring_events(struct rings *rings, const u32_vec *cpus,
                             const size_t sizes[RING_ROLES], struct error *err)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
    };
    for (size_t i = 0; i < cpus->count * rings->roles; i++) {
        size_t role = i % rings->roles;
        attr.wakeup_watermark =
            role == RING_TASKS ? rings->signals_each_task_record : (uint32_t)sizes[role] / 4;
        struct ring ring = { .cpu = cpus->items[i / rings->roles] };
        ring.fd = perf_open(&attr, 0, (int)ring.cpu, 0);
        if (ring.fd < 0)
            return explain_no_access(errno, err);
        rings->all.items[rings->all.count++] = ring;
    }
    return true;
}

static size_t count_roles(const struct switch_plan *plan)
{
    return !plan || plan->level == SCHED_LEVEL_NONE ? RING_SWITCHES
           : switch_plan_has_stacks(plan)           ? RING_ROLES
                                                    : RING_WAIT_STACKS;
}

/* The budget is 516 KB for each CPU, shared by all of a user's processes, plus RLIMIT_MEMLOCK.
 * There is no way to read how much other processes use, so sizes are tried from the largest
 * down. */
bool rings_open(struct rings *rings, const u32_vec *cpus, uint64_t samples_per_second,
                struct error *err)
{
    rings->roles = count_roles(rings->switches);
    rings->unwrapped = malloc(LARGEST_RECORD);
    if (!rings->unwrapped || !vec_reserve(&rings->all, cpus->count * rings->roles))
        return error_no_memory(err);
    int code = 0;
    size_t wanted = wanted_size(rings, cpus->count, samples_per_second);
    for (size_t size = wanted; size >= SMALLEST_RING; size /= 2) {
        for (size_t share = 8; share <= 32; share *= 4) {
            size_t sizes[RING_ROLES] = {
                [RING_SAMPLES] = size,
                [RING_TASKS] = MIN(size / share, LARGEST_TASK_RING),
                [RING_SWITCHES] =
                    code ? MIN(size * 8 / share, LARGEST_SWITCH_RING) : LARGEST_SWITCH_RING,
                [RING_WAIT_STACKS] = code ? size : wanted_size(rings, cpus->count, UINT32_MAX),
            };
            if (!open_ring_events(rings, cpus, sizes, err))
                return false;
            if (map_all(rings, sizes))
                return size == wanted || use_rest_of_budget(rings, err);
            code = errno;
            close_all(rings);
        }
    }
    return explain_no_ring(code, err);
}

void rings_close(struct rings *rings)
{
    close_all(rings);
    vec_free(&rings->all);
    map_free(&rings->event_by_id);
    free(rings->unwrapped);
    rings->unwrapped = NULL;
}

/* The state for reading one ring during a pass. */
struct ring_reader {
    struct rings *rings;
    struct ring *ring;
    enum ring_role role;
    const planned_events *events;
    struct backlog *backlog;
    uint64_t last_time;
};

/* The scheduler's tracepoints have the same attr, and a sample's fields begin with the id of its
 * tracepoint. */
static bool decode_tracepoint(const struct switch_plan *plan, struct record *record,
                              const struct perf_event_header *header)
{
    if (!record_decode(record, &plan->tracepoints[0].attr, header, header->size))
        return false;
    uint16_t id = 0;
    memcpy(&id, record->sample.raw, MIN(record->sample.raw_size, sizeof id));
    record->event = 0;
    while (record->event < SCHED_TRACEPOINTS && plan->tracepoints[record->event].attr.config != id)
        record->event++;
    return true;
}

static uint64_t id_of_sample(const struct perf_event_header *header)
{
    return *(const uint64_t *)(header + 1);
}

static bool decode_waker_stack(const struct ring_reader *reader, struct record *record,
                               const struct perf_event_header *header)
{
    if (!record_decode(record, &reader->rings->switches->waker_stacks.attr, header, header->size))
        return false;
    record->kind = RECORD_WAKER_STACK;
    record->event = TRACE_WAKING;
    reader->ring->waker_stacks++;
    return true;
}

/* Only samples differ from event to event, and each begins with the id of its event. */
static bool decode(const struct ring_reader *reader, struct record *record,
                   const struct perf_event_header *header)
{
    const struct switch_plan *plan = reader->rings->switches;
    bool is_sample = header->type == PERF_RECORD_SAMPLE;
    if (is_sample && reader->role == RING_SWITCHES)
        return decode_tracepoint(plan, record, header);
    if (is_sample && reader->role == RING_WAIT_STACKS &&
        map_get(&reader->rings->event_by_id, id_of_sample(header)) == WAKER_STACK_EVENT)
        return decode_waker_stack(reader, record, header);
    uint32_t index = 0;
    if (is_sample && reader->role == RING_SAMPLES && reader->events->count > 1)
        index = map_get(&reader->rings->event_by_id, id_of_sample(header));
    if (index == MAP_ABSENT)
        return false;
    const struct planned_event *event = is_sample && reader->role == RING_WAIT_STACKS
                                            ? &plan->stacks
                                            : &reader->events->items[index];
    if (!record_decode(record, &event->attr, header, header->size))
        return false;
    record->event = index;
    if (is_sample && event->has_copier)
        copy_assembly_fill(&reader->ring->copy, record);
    else if (record->kind == RECORD_LOST_SAMPLES)
        copy_assembly_discard(&reader->ring->copy);
    return true;
}

/* A thread that began during an attach may have two events, which both report each switch. */
static bool is_repeat(struct ring *ring, const struct record *record)
{
    uint32_t before = ring->last_switch;
    bool has_tid = record->kind == RECORD_SWITCH && record->tid && record->tid != UINT32_MAX;
    ring->last_switch = has_tid ? record->tid * 2 + record->switched.out : 0;
    return has_tid && ring->last_switch == before;
}

static enum record_kind kind_in_ring(struct ring_reader *reader, const struct record *record)
{
    if (reader->role == RING_SAMPLES || record->kind == RECORD_WAKER_STACK)
        return record->kind;
    if (reader->role == RING_WAIT_STACKS) /* the idle task waits for nothing */
        return record->kind == RECORD_SAMPLE && record->tid ? RECORD_WAIT_STACK : RECORD_IGNORED;
    if (is_repeat(reader->ring, record))
        return RECORD_IGNORED;
    return record->kind == RECORD_LOST_SAMPLES ? RECORD_LOST_TASK_RECORDS
           : record->kind == RECORD_SAMPLE     ? RECORD_SCHED_TRACEPOINT
                                               : record->kind;
}

void rings_admit_process(struct rings *rings, uint32_t pid)
{
    rings->pid_filter[pid / 64 % PID_FILTER_WORDS] |= UINT64_C(1) << pid % 64;
}

static bool may_be_admitted(const struct rings *rings, uint32_t pid)
{
    return rings->pid_filter[pid / 64 % PID_FILTER_WORDS] >> pid % 64 & 1;
}

static void forward_record(struct ring_reader *reader, struct record *record)
{
    record->kind = kind_in_ring(reader, record);
    if (reader->rings->skips_children && record->kind == RECORD_FORK &&
        record->pid != record->parent.pid)
        return;
    if (record->kind == RECORD_FORK)
        reader->rings->tasks++;
    else if (record->kind == RECORD_EXIT)
        reader->rings->exits++;
    if (reader->role == RING_TASKS)
        rings_admit_process(reader->rings, record->pid);
    else if (record->kind == RECORD_SAMPLE && reader->rings->skips_foreign &&
             !may_be_admitted(reader->rings, record->pid))
        return;
    backlog_add(reader->backlog, record);
}

static void report_loss(struct ring_reader *reader, uint64_t time, uint64_t count)
{
    forward_record(reader, &(struct record){ RECORD_LOST_SAMPLES, .cpu = reader->ring->cpu,
                                             .time = time, .lost = count });
}

/* Returns the record's size. */
static size_t read_record(struct ring_reader *reader, uint64_t position)
{
    const struct ring *ring = reader->ring;
    const char *data = (const char *)ring->control + ring->control->data_offset;
    size_t offset = position & (ring->size - 1), to_end = ring->size - offset;
    const struct perf_event_header *header = (const void *)(data + offset);
    if (header->size > to_end) {
        memcpy(reader->rings->unwrapped, header, to_end);
        memcpy((char *)reader->rings->unwrapped + to_end, data, header->size - to_end);
        header = (const void *)reader->rings->unwrapped;
    }
    if (header->type == PERF_RECORD_SAMPLE && id_of_sample(header) == ring->piece_id) {
        copy_assembly_add(&reader->ring->copy, header);
        return header->size;
    }
    struct record record;
    if (!decode(reader, &record, header)) {
        report_loss(reader, reader->last_time, 1);
        return header->size;
    }
    if (record.kind == RECORD_LOST_SAMPLES) {
        /* The kernel reports it with the next record, which may come long after there was room. */
        bool was_emptied = ring->full_until > ring->last_time;
        record_widen_loss(&record, ring->last_time,
                          was_emptied ? MIN(ring->full_until, record.time) : record.time);
    }
    reader->ring->last_time = reader->last_time = record.time;
    uint64_t lost = record.kind == RECORD_LOST_SAMPLES ? record.lost : 0;
    reader->rings->lost[reader->role] += lost;
    reader->ring->samples += lost + (record.kind == RECORD_SAMPLE);
    forward_record(reader, &record);
    return header->size;
}

/* Returns true if a record may have found the ring full. The tail advances in steps, because the
 * kernel writes the head to the same cache line for each record. */
static bool read_until(struct ring_reader *reader, uint64_t head)
{
    const struct ring *ring = reader->ring;
    size_t largest = reader->role == RING_SAMPLES
                         ? MIN(LARGEST_RECORD + RECORD_OVERHEAD, ring->size / 2)
                         : LARGEST_SWITCH_RECORD;
    bool was_full = false;
    for (uint64_t tail = ring->control->data_tail, freed = tail; tail < head;) {
        size_t size = read_record(reader, tail);
        tail = size ? tail + size : head;
        if (tail < head && tail - freed < ring->size / 64)
            continue;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_SEQ_CST);
        was_full |= ring_head(ring) - freed > ring->size - largest;
        freed = tail;
    }
    return was_full;
}

/* Returns true if the ring had records. The kernel reports a loss only with the ring's next record,
 * which may never come. Thread states must not continue through a loss, so its start and end are
 * marked as soon as they can be detected. */
static bool drain_ring(struct ring_reader *reader, size_t index)
{
    reader->ring = &reader->rings->all.items[index];
    reader->role = index % reader->rings->roles;
    reader->last_time = 0;
    uint64_t head = reader->role == RING_SAMPLES ? reader->ring->pass_end : ring_head(reader->ring);
    if (head == reader->ring->control->data_tail)
        return false;
    bool was_full = read_until(reader, head);
    if (was_full)
        reader->ring->full_until = (uint64_t)monotonic_ns();
    reader->rings->may_have_lost_samples |= was_full && reader->role == RING_SAMPLES;
    if (was_full && reader->role == RING_SWITCHES) {
        read_until(reader, ring_head(reader->ring));
        report_loss(reader, reader->last_time, 0);
        report_loss(reader, (uint64_t)monotonic_ns(), 0);
    }
    return true;
}

/* Task records are read first, and further than samples, so that a task's fork always precedes its
 * samples. */
bool rings_drain(struct rings *rings, const planned_events *events, struct backlog *backlog)
{
    vec_each(ring, &rings->all)
        ring->pass_end = ring_head(ring);
    struct ring_reader reader = { .rings = rings, .events = events, .backlog = backlog };
    bool had_task_records = false;
    for (size_t i = RING_TASKS; i < rings->all.count; i += rings->roles)
        had_task_records |= drain_ring(&reader, i);
    for (size_t i = 0; i < rings->all.count; i++)
        if (i % rings->roles != RING_TASKS)
            drain_ring(&reader, i);
    return had_task_records;
}
