#include "collector/sources/late/sample_peek.h"

#include <string.h>

/* Drained data lasts until the head wraps around to it, less a margin for the next record. */
static bool is_intact(const struct ring *ring, uint64_t position)
{
    return position >= ring_tail(ring) || ring_head(ring) - position <= ring->size / 2;
}

static bool decode(struct sample_peek *peek, size_t offset, size_t size, struct record *record)
{
    const struct ring *ring = peek->ring;
    const char *data = (const char *)ring->control + ring->control->data_offset;
    const uint64_t *words = (const void *)(data + offset);
    size_t to_end = ring->size - offset;
    if (size > to_end) {
        if (!vec_reserve(&peek->unwrapped, size / sizeof *words + 1))
            return false;
        memcpy(mempcpy(peek->unwrapped.items, words, to_end), data, size - to_end);
        words = peek->unwrapped.items;
    }
    const planned_events *events = &peek->sampler->plan.events;
    uint32_t event = events->count > 1 ? map_get(&peek->sampler->rings.event_by_id, words[1]) : 0;
    return event != MAP_ABSENT && record_decode(record, &events->items[event].attr, words, size);
}

bool sample_peek_next(struct sample_peek *peek, struct record *record)
{
    const struct ring *ring = peek->ring;
    const char *data = (const char *)ring->control + ring->control->data_offset;
    for (uint64_t head = ring_head(ring); peek->position < head;) {
        uint64_t start = peek->position;
        size_t offset = start & (ring->size - 1);
        struct perf_event_header header;
        memcpy(&header, data + offset, sizeof header);
        bool is_valid = header.size > sizeof header && header.size <= MIN(head - start, ring->size);
        bool is_sample = is_valid && header.type == PERF_RECORD_SAMPLE &&
                         decode(peek, offset, header.size, record);
        if (!is_valid || !is_intact(ring, start)) {
            peek->position = head;
            return false;
        }
        peek->position += header.size;
        if (is_sample && record->kind == RECORD_SAMPLE)
            return true;
    }
    return false;
}

void sample_peek_free(struct sample_peek *peek)
{
    vec_free(&peek->unwrapped);
}
