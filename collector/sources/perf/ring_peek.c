#include "collector/sources/perf/ring_peek.h"

#include <string.h>

enum { SWITCH_RECORD_BYTES = 256 };

bool ring_peek_open(struct ring_peek *peek, const struct rings *rings,
                    const struct perf_event_attr *attr)
{
    *peek = (struct ring_peek){ rings, attr };
    if (!vec_resize(&peek->positions, rings->all.count))
        return false;
    for (size_t i = 0; i < rings->all.count; i++)
        peek->positions.items[i] = ring_head(&rings->all.items[i]);
    return true;
}

void ring_peek_close(struct ring_peek *peek)
{
    vec_free(&peek->positions);
    vec_free(&peek->copy);
}

/* The kernel never overwrites data that has not been drained. Drained data is intact until the head
 * wraps around to it, minus a margin for the record being written. */
static bool copy_out(struct ring_peek *peek, const struct ring *ring, uint64_t from, size_t size)
{
    if (size > ring->size || !vec_reserve(&peek->copy, size / sizeof(uint64_t) + 1))
        return false;
    const char *data = (const char *)ring->control + ring->control->data_offset;
    size_t offset = from & (ring->size - 1), to_end = MIN(size, ring->size - offset);
    memcpy(mempcpy(peek->copy.items, data + offset, to_end), data, size - to_end);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return from >= __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) ||
           ring_head(ring) - from <= ring->size / 2;
}

static bool is_wanted(uint32_t type, enum peek_scope scope)
{
    if (scope == PEEK_EXECS)
        return type == PERF_RECORD_COMM;
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

static bool decode_copy(const struct ring_peek *peek, size_t size, enum peek_scope scope,
                        record_sink *sink, void *context)
{
    bool complete = true;
    const struct perf_event_header *header;
    for (size_t at = 0; at < size; at += header->size) {
        header = (const void *)((const char *)peek->copy.items + at);
        if (header->size < sizeof *header || header->size > size - at)
            return false;
        struct record record;
        if (is_wanted(header->type, scope) &&
            record_decode(&record, peek->attr, header, header->size))
            sink(context, &record);
        complete &= header->type != PERF_RECORD_LOST;
    }
    return complete;
}

bool ring_peek_follow(struct ring_peek *peek, enum peek_scope scope, record_sink *sink,
                      void *context)
{
    bool complete = true;
    for (size_t i = 0; i < peek->positions.count; i++) {
        size_t role = i % peek->rings->roles;
        if (role != RING_TASKS && role != RING_SWITCHES)
            continue;
        const struct ring *ring = &peek->rings->all.items[i];
        uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
        uint64_t from = peek->positions.items[i], head = ring_head(ring);
        peek->positions.items[i] = head;
        if (scope != PEEK_SWITCHES_TOO && role != RING_TASKS)
            continue;
        /* A full ring reports its loss only with the next record that fits. */
        complete &= head - tail + SWITCH_RECORD_BYTES <= ring->size;
        if (from != head)
            complete &= copy_out(peek, ring, from, head - from) &&
                        decode_copy(peek, head - from, scope, sink, context);
    }
    return complete;
}
