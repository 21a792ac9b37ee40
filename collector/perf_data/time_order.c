#include "collector/perf_data/time_order.h"

#include "core/base/oom.h"

/* Small records share a block, since a malloc and a free for each is a tenth of an import. */
enum { BLOCK_BYTES = 64 << 10, MAX_SHARED_SIZE = BLOCK_BYTES / 16 };

struct record_block {
    size_t size, used, users; /* the time_order counts as a user of the block it is filling */
    uint64_t bytes[];
};

struct waiting_record {
    struct record_block *block;
    struct waiting_record *next; /* in its run */
    uint64_t next_time;
    struct waiting_record *later; /* only to prefetch, since records leave the cache as they wait */
    struct record record;         /* what it points to follows */
};

static struct record_block *new_block(struct time_order *order, size_t size)
{
    struct record_block *block = oom_check(malloc(sizeof *block + size));
    if (block) {
        *block = (struct record_block){ .size = size };
        order->bytes += size;
    }
    return block;
}

void time_order_leave(struct time_order *order, struct record_block *block)
{
    if (!block || --block->users)
        return;
    order->bytes -= block->size;
    free(block);
}

static struct record_block *block_with_space(struct time_order *order, size_t size)
{
    if (size > MAX_SHARED_SIZE)
        return new_block(order, size);
    if (order->filling && order->filling->size - order->filling->used >= size)
        return order->filling;
    time_order_leave(order, order->filling);
    order->filling = new_block(order, BLOCK_BYTES);
    if (order->filling)
        order->filling->users++;
    return order->filling;
}

static struct waiting_record *keep(struct time_order *order, const struct record *record)
{
    size_t size = (offsetof(struct waiting_record, record) + record_footprint(record) + 7) / 8 * 8;
    struct record_block *block = block_with_space(order, size);
    if (!block)
        return NULL;
    struct waiting_record *kept = (struct waiting_record *)(block->bytes + block->used / 8);
    block->used += size;
    block->users++;
    kept->block = block;
    kept->next = kept->later = NULL;
    record_clone_into(&kept->record, record);
    return kept;
}

static bool is_before(const struct record_run *a, const struct record_run *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static bool begin_run(struct time_order *order, struct waiting_record *first)
{
    struct record_run run = { first->record.time, order->runs++, first };
    size_t place = order->heap.count;
    if (!vec_push(&order->heap, run))
        return false;
    struct record_run *heap = order->heap.items;
    for (; place && is_before(&run, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = run;
    return true;
}

bool time_order_add(struct time_order *order, const struct record *record)
{
    struct waiting_record *kept = keep(order, record);
    if (!kept)
        return false;
    if (order->last && order->last->record.time <= record->time) {
        order->last->next = kept;
        order->last->next_time = record->time;
    } else if (!begin_run(order, kept)) {
        time_order_leave(order, kept->block);
        return false;
    }
    struct waiting_record **earlier = &order->recent[order->recent_count % COUNT_OF(order->recent)];
    if (order->recent_count++ >= COUNT_OF(order->recent))
        (*earlier)->later = kept;
    order->last = *earlier = kept;
    order->latest_time = MAX(order->latest_time, record->time);
    return true;
}

static void replace_top(struct time_order *order, struct record_run run)
{
    struct record_run *heap = order->heap.items;
    size_t place = 0;
    for (size_t child; (child = place * 2 + 1) < order->heap.count; place = child) {
        child += child + 1 < order->heap.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &run))
            break;
        heap[place] = heap[child];
    }
    heap[place] = run;
}

struct record *time_order_take(struct time_order *order, uint64_t time)
{
    if (!order->heap.count || order->heap.items[0].time > time)
        return NULL;
    struct record_run top = order->heap.items[0];
    struct waiting_record *next = top.first->next;
    if (top.first->later) {
        __builtin_prefetch(top.first->later);
        __builtin_prefetch((char *)top.first->later +
                           offsetof(struct waiting_record, record.footprint));
    }
    order->recent_count = 0;
    replace_top(order, next ? (struct record_run){ top.first->next_time, top.arrival, next }
                            : order->heap.items[--order->heap.count]);
    order->last = order->last == top.first ? NULL : order->last;
    return &top.first->record;
}

struct record *time_order_keep(struct time_order *order, const struct record *record)
{
    struct waiting_record *kept = keep(order, record);
    return kept ? &kept->record : NULL;
}

struct record_block *time_order_block_of(const struct record *record)
{
    const char *start = (const char *)record - offsetof(struct waiting_record, record);
    return ((const struct waiting_record *)start)->block;
}

void time_order_free(struct time_order *order)
{
    for (struct record *record; (record = time_order_take(order, UINT64_MAX));)
        time_order_leave(order, time_order_block_of(record));
    time_order_leave(order, order->filling);
    order->filling = NULL;
    vec_free(&order->heap);
}
