#include "core/query/views/wakers/sleeps.h"

#include "core/query/select/spans.h"
#include "core/query/states/intervals.h"

static int compare_sleeps(const void *left, const void *right)
{
    const struct sleep *a = left, *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->start, b->start);
}

/* Returns the thread's last sleep that began at or before the time, or NULL. */
static struct sleep *sleep_before(const sleep_list *sleeps, uint32_t tid, int64_t time)
{
    const struct sleep key = { tid, time };
    size_t low = 0, high = sleeps->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_sleeps(&sleeps->items[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && sleeps->items[low - 1].tid == tid ? &sleeps->items[low - 1] : NULL;
}

struct sleep *sleep_at(const sleep_list *sleeps, uint32_t tid, int64_t time)
{
    struct sleep *sleep = sleep_before(sleeps, tid, time);
    return sleep && time < sleep->end ? sleep : NULL;
}

void sleep_blame(struct sleep *sleep, int64_t from, int64_t to)
{
    enum { LONGEST_QUEUE = 256 };
    for (int steps = 0; to > from; steps++, sleep = sleep->ahead) {
        sleep->blamed_ns += to - from;
        if (!sleep->ahead || steps == LONGEST_QUEUE)
            return;
        from = MAX(from, sleep->ahead->start);
        to = MIN(to, sleep->ahead->end);
        sleep->blamed_ns -= to > from ? to - from : 0;
    }
}

/* Fills an empty list, by stack. */
static bool find_user_leaves(u32_vec *leaves, const struct profile *profile)
{
    if (!vec_resize(leaves, profile->stacks.count))
        return false;
    for (stack_id id = 1; id < leaves->count; id++) {
        struct stack stack = profile->stacks.items[id];
        function_id function = profile_physical_function(profile, stack.location);
        uint32_t kind = profile->modules.items[profile->functions.items[function].module].kind;
        bool is_user = kind != MODULE_KERNEL && kind != MODULE_MARKER;
        leaves->items[id] = is_user ? function : leaves->items[stack.caller];
    }
    return true;
}

static void link_queues(sleep_list *sleeps, const struct profile *profile)
{
    vec_each(sleep, sleeps) {
        if (!sleep->wakeup || !sleep->wakeup->waker || !sleep->blocked_in)
            continue;
        uint32_t waker = profile->threads.items[sleep->wakeup->waker].tid;
        struct sleep *ahead = sleep_before(sleeps, waker, sleep->end - 1);
        if (ahead && ahead->end < sleep->end && ahead->blocked_in == sleep->blocked_in &&
            ahead->wakeup && ahead->wakeup->waker)
            sleep->ahead = ahead;
    }
}

bool sleeps_find(sleep_list *sleeps, const struct profile *profile)
{
    SCOPED(state_sequences_free) struct state_sequences sequences = { 0 };
    SCOPED(vec_release) u32_vec leaves = { 0 };
    if (!state_sequences_build(&sequences, profile) || !find_user_leaves(&leaves, profile))
        return false;
    vec_each(sequence, &sequences.all) {
        struct state_sequence rest = *sequence;
        for (struct thread_state state; state_sequence_next(&rest, profile, &state);) {
            struct sleep sleep = { .tid = sequence->tid,
                                   .start = state.time,
                                   .end = span_end(state.time, state.duration),
                                   .blocked_in = leaves.items[state.stack] };
            bool is_asleep = state.kind == THREAD_SLEEPING || state.kind == THREAD_IO_WAIT;
            if (is_asleep && sleep.end > sleep.start && !vec_push(sleeps, sleep))
                return false;
        }
    }
    vec_sort(sleeps, compare_sleeps);
    vec_each(wakeup, &profile->wakeups) {
        struct sleep *sleep =
            sleep_before(sleeps, profile->threads.items[wakeup->woken].tid, wakeup->time);
        if (sleep && sleep->end == wakeup->time)
            sleep->wakeup = wakeup;
    }
    link_queues(sleeps, profile);
    return true;
}
