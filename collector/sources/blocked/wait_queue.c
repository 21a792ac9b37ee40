#include "collector/sources/blocked/wait_queue.h"

#include <string.h>

void wait_queue_free(struct wait_queue *queue)
{
    vec_free(&queue->threads);
    map_free(&queue->thread_by_tid);
    vec_free(&queue->waits);
}

struct watched_thread *wait_queue_find_thread(const struct wait_queue *queue, uint32_t tid)
{
    uint32_t index = map_get(&queue->thread_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &queue->threads.items[index];
}

struct watched_thread *wait_queue_add_thread(struct wait_queue *queue, uint32_t pid, uint32_t tid)
{
    struct watched_thread *thread = wait_queue_find_thread(queue, tid);
    if (!thread) {
        size_t index = queue->threads.count;
        if (!vec_reserve(&queue->threads, index + 1) ||
            !map_put(&queue->thread_by_tid, tid, (uint32_t)index))
            return NULL;
        thread = &queue->threads.items[queue->threads.count++];
        *thread = (struct watched_thread){ .tid = tid };
    }
    thread->pid = pid;
    return thread;
}

void wait_queue_remove_thread(struct wait_queue *queue, uint32_t tid)
{
    uint32_t index = map_get(&queue->thread_by_tid, tid);
    if (index == MAP_ABSENT ||
        !map_put(&queue->thread_by_tid, vec_last(&queue->threads).tid, index))
        return;
    queue->threads.items[index] = vec_last(&queue->threads);
    queue->threads.count--;
    map_remove(&queue->thread_by_tid, tid);
}

void wait_queue_push(struct wait_queue *queue, struct watched_thread *thread)
{
    thread->is_blocked =
        vec_push(&queue->waits, (struct unread_wait){ thread->tid, thread->since });
}

uint64_t wait_queue_note_switch(struct wait_queue *queue, const struct record *record)
{
    /* The tid is 0 for the idle task and for other pid namespaces, and -1 after an exit. */
    if ((int32_t)record->tid <= 0)
        return 0;
    bool blocks = record->switched.out && !record->switched.preempted;
    struct watched_thread *thread = blocks ? wait_queue_add_thread(queue, record->pid, record->tid)
                                           : wait_queue_find_thread(queue, record->tid);
    if (!thread || record->time < thread->since)
        return 0;
    uint64_t waited = thread->is_blocked ? record->time - thread->since : 0;
    thread->since = record->time;
    thread->is_blocked = false;
    if (blocks)
        wait_queue_push(queue, thread);
    return waited;
}

struct watched_thread *wait_queue_pop(struct wait_queue *queue, uint64_t time)
{
    struct watched_thread *taken = NULL;
    for (; !taken && queue->next < queue->waits.count; queue->next++) {
        struct unread_wait wait = queue->waits.items[queue->next];
        struct watched_thread *thread = wait_queue_find_thread(queue, wait.tid);
        if (!thread || !thread->is_blocked || thread->since != wait.since)
            continue;
        if (wait.since >= time)
            break;
        taken = thread;
    }
    if (queue->next > queue->waits.count / 2) {
        queue->waits.count -= queue->next;
        memmove(queue->waits.items, queue->waits.items + queue->next,
                queue->waits.count * sizeof *queue->waits.items);
        queue->next = 0;
    }
    return taken;
}
