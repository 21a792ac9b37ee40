#include "collector/sources/late/followed.h"

static void remove_process(struct followed *followed, uint32_t pid)
{
    uint32_t index = map_get(&followed->index_by_pid, pid);
    if (index == MAP_ABSENT)
        return;
    struct chain_process last = followed->all.items[--followed->all.count];
    map_remove(&followed->index_by_pid, pid);
    map_remove(&followed->index_by_pid, last.pid);
    if (last.pid != pid && map_put(&followed->index_by_pid, last.pid, index))
        followed->all.items[index] = last;
}

size_t followed_set(struct followed *followed, uint32_t pid, const struct chain_layout *layout)
{
    pthread_mutex_lock(&followed->lock);
    remove_process(followed, pid);
    size_t count = followed->all.count;
    if (layout && vec_reserve(&followed->all, count + 1) &&
        map_put(&followed->index_by_pid, pid, (uint32_t)count))
        followed->all.items[count++] = (struct chain_process){ pid, ++followed->serials, *layout };
    followed->all.count = count;
    pthread_mutex_unlock(&followed->lock);
    return count;
}

bool followed_find(struct followed *followed, uint32_t pid, struct chain_process *process)
{
    pthread_mutex_lock(&followed->lock);
    uint32_t index = map_get(&followed->index_by_pid, pid);
    if (index != MAP_ABSENT)
        *process = followed->all.items[index];
    pthread_mutex_unlock(&followed->lock);
    return index != MAP_ABSENT;
}

void followed_free(struct followed *followed)
{
    vec_free(&followed->all);
    map_free(&followed->index_by_pid);
}
