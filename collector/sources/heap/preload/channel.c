#include "collector/sources/heap/preload/channel.h"

#include <string.h>
#include <time.h>

/* After that long the recorder has probably died, and no more memory is filled for it. */
static const int64_t patience_ns = 30 * NS_PER_SECOND;
enum { ABANDONED_CHUNKS = 256 };

uint64_t channel_tick(struct channel *channel)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time = (uint64_t)(now.tv_sec * NS_PER_SECOND + now.tv_nsec);
    channel->time = MAX(time, channel->time + 1);
    return channel->time;
}

static void close_chunk(struct channel *channel)
{
    struct heap_chunk *chunk = channel->chunk;
    if (!chunk)
        return;
    channel->chunk = NULL;
    atomic_store_explicit(&chunk->committed, channel->used | HEAP_CHUNK_IS_FULL,
                          memory_order_release);
    /* The bytes stay for the recorder, but no longer count as the program's resident memory. */
    syscall(SYS_madvise, chunk, sizeof *chunk, MADV_DONTNEED);
}

/* The lowest free chunk is taken, so that only as many are ever touched as were needed at once. */
static bool take_free_chunk(struct heap_area *area, uint32_t limit, uint32_t *index)
{
    for (uint32_t word = 0; word < limit / 64; word++) {
        uint64_t taken = atomic_load_explicit(&area->taken[word], memory_order_relaxed);
        while (~taken) {
            unsigned bit = (unsigned)__builtin_ctzll(~taken);
            *index = word * 64 + bit;
            if (atomic_compare_exchange_weak(&area->taken[word], &taken,
                                             taken | UINT64_C(1) << bit))
                return true;
        }
    }
    return false;
}

/* A dropped free would look like a leak, so only frees may use the last quarter of the chunks. */
static bool take_chunk(struct channel *channel, bool may_use_reserve)
{
    struct heap_area *area = channel->area;
    bool is_abandoned = (int64_t)(channel->time - area->read_at) > patience_ns;
    uint32_t count = MIN(area->chunk_count, is_abandoned ? ABANDONED_CHUNKS : HEAP_MAX_CHUNKS);
    uint32_t ordinary = count / 4 * 3;
    uint32_t index;
    if (!take_free_chunk(area, may_use_reserve ? count : ordinary, &index))
        return false;
    close_chunk(channel);
    channel->chunk = heap_chunk_at(area, index);
    channel->chunk->pid = channel->pid;
    channel->chunk->tid = channel->tid;
    channel->used = 0;
    channel->is_in_reserve = index >= ordinary;
    /* The recorder relies on a chunk's times being later than the end of the one before. */
    channel_tick(channel);
    return true;
}

void *channel_begin(struct channel *channel, enum heap_message_kind kind, size_t body_size)
{
    bool is_release = kind == HEAP_FREE || kind == HEAP_UNMAP;
    size_t end = channel->used + sizeof(struct heap_message) + body_size;
    bool fits = channel->chunk && end <= sizeof channel->chunk->bytes &&
                (is_release || !channel->is_in_reserve);
    if (!fits && !take_chunk(channel, is_release))
        return NULL;
    return channel->chunk->bytes + channel->used + sizeof(struct heap_message);
}

void channel_commit(struct channel *channel, enum heap_message_kind kind, size_t position,
                    size_t body_size)
{
    struct heap_message header = { .time = ++channel->time,
                                   .position = (uint32_t)position,
                                   .kind = (uint16_t)kind,
                                   .body_size = (uint16_t)body_size };
    memcpy(channel->chunk->bytes + channel->used, &header, sizeof header);
    channel->used += (uint32_t)(sizeof header + body_size);
    atomic_store_explicit(&channel->chunk->committed, channel->used, memory_order_release);
}

bool channel_send(struct channel *channel, enum heap_message_kind kind, size_t position,
                  const void *body, size_t body_size)
{
    void *room = channel_begin(channel, kind, body_size);
    if (!room)
        return false;
    memcpy(room, body, body_size);
    channel_commit(channel, kind, position, body_size);
    return true;
}
