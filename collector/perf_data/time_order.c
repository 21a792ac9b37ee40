#include "collector/perf_data/time_order.h"

static bool is_before(const struct record_run *a, const struct record_run *b)
{
    return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static bool begin_run(struct time_order *order, struct record *first)
{
    struct record_run run = { first->time, order->runs++, first };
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
    struct record *clone = record_clone(record);
    if (!clone)
        return false;
    clone->next = NULL;
    if (order->last && order->last->time <= clone->time) {
        order->last->next = clone;
    } else if (!begin_run(order, clone)) {
        free(clone);
        return false;
    }
    order->last = clone;
    order->bytes += clone->footprint;
    order->latest_time = MAX(order->latest_time, clone->time);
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
    struct record *record = top.first;
    replace_top(order, record->next
                           ? (struct record_run){ record->next->time, top.arrival, record->next }
                           : order->heap.items[--order->heap.count]);
    order->last = order->last == record ? NULL : order->last;
    order->bytes -= record->footprint;
    return record;
}

void time_order_free(struct time_order *order)
{
    vec_each(run, &order->heap)
        for (struct record *record = run->first, *next; record; record = next) {
            next = record->next;
            free(record);
        }
    vec_free(&order->heap);
}
