#include "collector/sources/heap/live_heap.h"

#include <string.h>

static const int64_t gauge_interval_ns = 10 * NS_PER_MS;

static void write_level(struct live_heap *heap, struct heap_level level)
{
    struct gauge row = { level.time, level.bytes, heap->process, GAUGE_HEAP };
    builder_row(heap->builder, TABLE_GAUGES, &row);
}

/* The highest level between two rows gets a row of its own, so that no peak is missed. */
void live_heap_flush(struct live_heap *heap)
{
    if (!heap->has_unwritten)
        return;
    if (heap->highest.bytes > heap->level.bytes)
        write_level(heap, heap->highest);
    write_level(heap, heap->level);
    heap->has_unwritten = false;
}

static void change_level(struct live_heap *heap, int64_t time, int64_t change)
{
    if (time - heap->unwritten_since >= gauge_interval_ns)
        live_heap_flush(heap);
    heap->level = (struct heap_level){ MAX(time, heap->level.time), heap->level.bytes + change };
    if (!heap->has_unwritten)
        heap->unwritten_since = time;
    if (!heap->has_unwritten || heap->level.bytes > heap->highest.bytes)
        heap->highest = heap->level;
    heap->has_unwritten = true;
}

static void add_free(struct live_heap *heap, const struct live_block *block, int64_t bytes,
                     int64_t time)
{
    struct heap_free row = { block->time, time - block->time, bytes, block->thread };
    builder_row(heap->builder, TABLE_FREES, &row);
    change_level(heap, time, -bytes);
}

static void count_new(struct live_heap *heap, const struct live_block *block)
{
    heap->process = heap->builder->profile->threads.items[block->thread].process;
    change_level(heap, block->time, block->weight);
}

void live_heap_free(struct live_heap *heap, uint64_t address, int64_t time)
{
    uint32_t index = map_get(&heap->block_by_address, address);
    if (index == MAP_ABSENT || heap->blocks.items[index].time > time)
        return;
    struct live_block *block = &heap->blocks.items[index];
    add_free(heap, block, block->weight, time);
    *block = heap->blocks.items[--heap->blocks.count];
    heap->builder->failed |= !map_put(&heap->block_by_address, block->address, index);
    map_remove(&heap->block_by_address, address);
}

void live_heap_allocate(struct live_heap *heap, struct live_block block)
{
    live_heap_free(heap, block.address, block.time);
    if (!vec_reserve(&heap->blocks, heap->blocks.count + 1) ||
        !map_put(&heap->block_by_address, block.address, (uint32_t)heap->blocks.count)) {
        heap->builder->failed = true;
        return;
    }
    heap->blocks.items[heap->blocks.count++] = block;
    count_new(heap, &block);
}

static void insert_mapping(struct live_heap *heap, size_t at, struct live_block mapping)
{
    live_blocks *all = &heap->mappings;
    if (!vec_push(all, mapping)) {
        heap->builder->failed = true;
        return;
    }
    memmove(all->items + at + 1, all->items + at, (all->count - at - 1) * sizeof mapping);
    all->items[at] = mapping;
}

bool live_heap_unmap(struct live_heap *heap, uint64_t address, uint64_t size, int64_t time)
{
    live_blocks *all = &heap->mappings;
    uint64_t end = address + MIN(size, ~address);
    int64_t mapped_before = heap->mapped_bytes;
    size_t at = vec_upper_bound(all, address, address);
    for (at -= at > 0; at < all->count && all->items[at].address < end;) {
        struct live_block old = all->items[at], below = old, above = old;
        uint64_t old_end = old.address + (uint64_t)old.weight;
        if (old_end <= address || old.time > time) {
            at++;
            continue;
        }
        below.weight = (int64_t)(MAX(address, old.address) - old.address);
        above.address = MIN(end, old_end);
        above.weight = (int64_t)(old_end - above.address);
        int64_t freed = old.weight - below.weight - above.weight;
        add_free(heap, &old, freed, time);
        heap->mapped_bytes -= freed;
        memmove(all->items + at, all->items + at + 1, (--all->count - at) * sizeof old);
        if (above.weight)
            insert_mapping(heap, at, above);
        if (below.weight)
            insert_mapping(heap, at, below);
        at += (size_t)(above.weight > 0) + (below.weight > 0);
    }
    return heap->mapped_bytes != mapped_before;
}

void live_heap_map(struct live_heap *heap, struct live_block mapping)
{
    live_heap_unmap(heap, mapping.address, (uint64_t)mapping.weight, mapping.time);
    insert_mapping(heap, vec_upper_bound(&heap->mappings, address, mapping.address), mapping);
    heap->mapped_bytes += mapping.weight;
    count_new(heap, &mapping);
}

void live_heap_end(struct live_heap *heap, int64_t time)
{
    live_heap_flush(heap);
    if (heap->level.bytes)
        write_level(heap, (struct heap_level){ MAX(time, heap->level.time + 1), 0 });
}

void live_heap_release(struct live_heap *heap)
{
    vec_free(&heap->blocks);
    map_free(&heap->block_by_address);
    vec_free(&heap->mappings);
}
