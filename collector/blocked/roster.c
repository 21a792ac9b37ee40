#include "collector/blocked/roster.h"

#include <string.h>

void roster_free(struct roster *roster)
{
    vec_free(&roster->threads);
    map_free(&roster->thread_by_tid);
    vec_free(&roster->queue);
}

struct watched_thread *roster_find(const struct roster *roster, uint32_t tid)
{
    uint32_t index = map_get(&roster->thread_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &roster->threads.items[index];
}

struct watched_thread *roster_add(struct roster *roster, uint32_t pid, uint32_t tid)
{
    struct watched_thread *thread = roster_find(roster, tid);
    if (!thread) {
        size_t index = roster->threads.count;
        if (!vec_reserve(&roster->threads, index + 1) ||
            !map_put(&roster->thread_by_tid, tid, (uint32_t)index))
            return NULL;
        thread = &roster->threads.items[roster->threads.count++];
        *thread = (struct watched_thread){ .tid = tid };
    }
    thread->pid = pid;
    return thread;
}

void roster_remove(struct roster *roster, uint32_t tid)
{
    uint32_t index = map_get(&roster->thread_by_tid, tid);
    if (index == MAP_ABSENT ||
        !map_put(&roster->thread_by_tid, vec_last(&roster->threads).tid, index))
        return;
    roster->threads.items[index] = vec_last(&roster->threads);
    roster->threads.count--;
    map_remove(&roster->thread_by_tid, tid);
}

void roster_queue(struct roster *roster, struct watched_thread *thread)
{
    thread->is_blocked =
        vec_push(&roster->queue, (struct unread_wait){ thread->tid, thread->since });
}

uint64_t roster_note_switch(struct roster *roster, const struct record *record)
{
    /* The idle task and those of other pid namespaces are 0, and one that has exited is -1. */
    if ((int32_t)record->tid <= 0)
        return 0;
    bool blocks = record->switched.out && !record->switched.preempted;
    struct watched_thread *thread =
        blocks ? roster_add(roster, record->pid, record->tid) : roster_find(roster, record->tid);
    if (!thread || record->time < thread->since)
        return 0;
    uint64_t waited = thread->is_blocked ? record->time - thread->since : 0;
    thread->since = record->time;
    thread->is_blocked = false;
    if (blocks)
        roster_queue(roster, thread);
    return waited;
}

struct watched_thread *roster_take(struct roster *roster, uint64_t time)
{
    struct watched_thread *taken = NULL;
    for (; !taken && roster->next < roster->queue.count; roster->next++) {
        struct unread_wait wait = roster->queue.items[roster->next];
        struct watched_thread *thread = roster_find(roster, wait.tid);
        if (!thread || !thread->is_blocked || thread->since != wait.since)
            continue;
        if (wait.since >= time)
            break;
        taken = thread;
    }
    if (roster->next > roster->queue.count / 2) {
        roster->queue.count -= roster->next;
        memmove(roster->queue.items, roster->queue.items + roster->next,
                roster->queue.count * sizeof *roster->queue.items);
        roster->next = 0;
    }
    return taken;
}
