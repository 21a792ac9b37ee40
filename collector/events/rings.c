#include "collector/events/rings.h"

#include "collector/events/access.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
    LARGEST_RECORD = 65536,
    SMALLEST_COPY = 2048,
    RECORD_OVERHEAD = 512,
    /* A ring spends the whole copy size on every sample, however short the stack. */
    WANTED_SLACK_MS = 60,
    LEAST_SLACK_MS = 25,
    LEAST_SLOTS = 8,
    SMALLEST_RING = 32 << 10,
    USUAL_RING = 1 << 20,
    LARGEST_RING = 32 << 20,
    LARGEST_TASK_RING = 512 << 10,
    ALL_RINGS = 256 << 20,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t wanted_size(size_t cpus, uint64_t samples_a_second)
{
    uint64_t needed = samples_a_second * WANTED_SLACK_MS / 1000 * LARGEST_RECORD;
    size_t size = USUAL_RING;
    while (size < needed && size < LARGEST_RING && size * 2 * cpus <= ALL_RINGS)
        size *= 2;
    return size;
}

uint32_t ring_stack_copy(size_t ring_size, uint64_t samples_a_second)
{
    uint64_t slot = ring_size / MAX(samples_a_second * LEAST_SLACK_MS / 1000, LEAST_SLOTS);
    if (slot >= LARGEST_RECORD)
        return LARGEST_STACK_COPY;
    return (uint32_t)(MAX(slot, SMALLEST_COPY + RECORD_OVERHEAD) - RECORD_OVERHEAD) & ~7u;
}

static void unmap_all(struct rings *rings)
{
    vec_each(ring, &rings->all) {
        if (ring->control)
            munmap(ring->control, page_size() + ring->size);
        ring->control = NULL;
    }
}

static bool map_all(struct rings *rings, size_t sample_size, size_t task_size)
{
    for (size_t i = 0; i < rings->all.count; i++) {
        struct ring *ring = &rings->all.items[i];
        ring->size = MAX(i % RING_ROLES == RING_SAMPLES ? sample_size : task_size, page_size());
        void *memory =
            mmap(NULL, page_size() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
        if (memory == MAP_FAILED)
            return false;
        ring->control = memory;
    }
    return true;
}

static void close_all(struct rings *rings)
{
    unmap_all(rings);
    vec_each(ring, &rings->all)
        close(ring->fd);
    rings->all.count = 0;
}

/* The point at which a ring wakes its reader is fixed when its event opens. */
static bool open_owners(struct rings *rings, const u32_vec *cpus, size_t sample_size,
                        struct error *err)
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
    for (size_t i = 0; i < cpus->count * RING_ROLES; i++) {
        attr.wakeup_watermark = i % RING_ROLES == RING_SAMPLES ? (uint32_t)sample_size / 4 : 0;
        struct ring ring = { .fd = perf_open(&attr, 0, (int)cpus->items[i / RING_ROLES], 0) };
        if (ring.fd < 0)
            return explain_no_access(errno, err);
        rings->all.items[rings->all.count++] = ring;
    }
    return true;
}

/* The budget is 516 KB a CPU, shared by all of a user's processes, plus RLIMIT_MEMLOCK. What other
 * processes hold cannot be read, so sizes are tried from the largest down. */
bool rings_open(struct rings *rings, const u32_vec *cpus, uint64_t samples_a_second,
                struct error *err)
{
    rings->unwrapped = malloc(LARGEST_RECORD);
    if (!rings->unwrapped || !vec_reserve(&rings->all, cpus->count * RING_ROLES))
        return error_no_memory(err);
    int code = 0;
    for (size_t size = wanted_size(cpus->count, samples_a_second); size >= SMALLEST_RING;
         size /= 2) {
        for (size_t share = 8; share <= 32; share *= 4) {
            if (!open_owners(rings, cpus, size, err))
                return false;
            if (map_all(rings, size, MIN(size / share, LARGEST_TASK_RING)))
                return true;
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

/* Only samples differ from event to event, and each begins with the id of its own. */
static bool decode(const struct rings *rings, const planned_events *events, struct record *record,
                   const void *bytes, size_t size)
{
    const struct perf_event_header *header = bytes;
    uint32_t event = 0;
    if (events->count > 1 && header->type == PERF_RECORD_SAMPLE)
        event = map_get(&rings->event_by_id, *(const uint64_t *)(header + 1));
    if (event == MAP_ABSENT || !record_decode(record, &events->items[event].attr, bytes, size))
        return false;
    record->event = event;
    return true;
}

static bool drain(struct rings *rings, const struct ring *ring, enum ring_role role,
                  const planned_events *events, struct backlog *backlog)
{
    const char *data = (const char *)ring->control + ring->control->data_offset;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t first = ring->control->data_tail;
    for (uint64_t tail = first; tail < head;) {
        size_t offset = tail & (ring->size - 1), to_end = ring->size - offset;
        const void *bytes = data + offset;
        size_t size = ((const struct perf_event_header *)bytes)->size;
        if (size > to_end) {
            memcpy(rings->unwrapped, bytes, to_end);
            memcpy((char *)rings->unwrapped + to_end, data, size - to_end);
            bytes = rings->unwrapped;
        }
        struct record record;
        if (!decode(rings, events, &record, bytes, size)) {
            record = (struct record){ .kind = RECORD_LOST_SAMPLES, .lost = 1 };
        } else if (record.kind == RECORD_LOST_SAMPLES) {
            rings->lost[role] += record.lost;
        }
        if (record.kind == RECORD_LOST_SAMPLES && role == RING_TASKS)
            record.kind = RECORD_LOST_TASK_RECORDS;
        backlog_add(backlog, &record);
        tail = size ? tail + size : head;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    return first < head;
}

bool rings_drain(struct rings *rings, const planned_events *events, struct backlog *backlog)
{
    bool had_task_records = false;
    for (size_t i = 0; i < rings->all.count; i++)
        if (drain(rings, &rings->all.items[i], i % RING_ROLES, events, backlog))
            had_task_records |= i % RING_ROLES == RING_TASKS;
    return had_task_records;
}
