#include "core/query/views/wakers/waker_table.h"

#include "core/base/text.h"
#include "core/profile/process_tree.h"
#include "core/query/select/spans.h"
#include "core/query/states/wall_events.h"
#include "core/query/tree/reshape.h"
#include "core/query/views/sched/latency.h"
#include "core/query/views/wakers/sleeps.h"

#include <errno.h>

/* Sums by a row of the table and one more number. */
struct tally {
    struct map index;
    i64_vec sums;
};

struct ranking {
    struct waker_table *table;
    sleep_list sleeps;
    u32_vec own_functions; /* by stack */
    struct map thread_by_task, row_by_key;
    struct tally by_stack, by_place, by_waiter;
    bool failed;
};

static void tally_free(struct tally *tally)
{
    map_free(&tally->index);
    vec_free(&tally->sums);
}

static void ranking_free(struct ranking *r)
{
    vec_free(&r->sleeps);
    vec_free(&r->own_functions);
    map_free(&r->thread_by_task);
    map_free(&r->row_by_key);
    tally_free(&r->by_stack);
    tally_free(&r->by_place);
    tally_free(&r->by_waiter);
}

/* Returns the new sum. */
static int64_t tally_add(struct ranking *r, struct tally *tally, uint64_t key, int64_t more)
{
    uint32_t index = map_get(&tally->index, key);
    if (index != MAP_ABSENT)
        return tally->sums.items[index] += more;
    r->failed |= !vec_push(&tally->sums, more) ||
                 !map_put(&tally->index, key, (uint32_t)tally->sums.count - 1);
    return more;
}

/* Locks and queues are built from these, so the caller is what tells one use from another. The
 * names cover what is inlined or linked statically. */
static bool is_plumbing(const struct profile *profile, function_id id)
{
    static const char *const libraries[] = { "libc.so",   "libc-",  "libpthread", "ld-musl",
                                             "libstdc++", "libc++", "[vdso]",     NULL };
    static const char *const names[] = { "std::",       "<std::", "core::", "__", "pthread_",
                                         "parking_lot", "futex",  "lll_",   NULL };
    const struct function *function = &profile->functions.items[id];
    const struct module *module = &profile->modules.items[function->module];
    return module->kind == MODULE_KERNEL || module->kind == MODULE_MARKER ||
           starts_with_any(profile_string(profile, module->name), libraries) ||
           starts_with_any(profile_string(profile, function->plain_name), names);
}

/* Finds each stack's innermost function that is not plumbing, or 0. Callers and the frames that
 * others are inlined into come first. */
static bool find_own_functions(struct ranking *r)
{
    const struct profile *profile = r->table->profile;
    SCOPED(vec_release) u32_vec by_frame = { 0 };
    if (!vec_resize(&by_frame, profile->frames.count) ||
        !vec_resize(&r->own_functions, profile->stacks.count))
        return false;
    for (frame_id id = 1; id < by_frame.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        by_frame.items[id] = is_plumbing(profile, frame->function)
                                 ? by_frame.items[frame->inlined_into]
                                 : frame->function;
    }
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        function_id own = by_frame.items[profile->locations.items[stack->location].frame];
        r->own_functions.items[id] = own ? own : r->own_functions.items[stack->caller];
    }
    return true;
}

/* A kernel thread has only plumbing. Its innermost frames are those of every wake-up. */
static function_id function_of(const struct ranking *r, stack_id stack)
{
    enum { WAKING_FRAMES = 2 };
    const struct profile *profile = r->table->profile;
    if (!stack || r->own_functions.items[stack])
        return r->own_functions.items[stack];
    for (int i = 0; i < WAKING_FRAMES && profile->stacks.items[stack].caller; i++)
        stack = profile->stacks.items[stack].caller;
    return profile_physical_function(profile, profile->stacks.items[stack].location);
}

static uint64_t task_key(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    return pair_key(thread->tid, process_image_of(profile, thread->process)->node);
}

/* Returns MAP_ABSENT if memory runs out. A renamed thread has its last name. */
static uint32_t row_for(struct ranking *r, const struct wakeup *wakeup)
{
    struct waker_table *table = r->table;
    struct waker_row row = { 0 };
    if (table->by_thread)
        row.thread = map_get(&r->thread_by_task, task_key(table->profile, wakeup->waker));
    if (table->by_function)
        row.function = function_of(r, wakeup->stack);
    uint64_t key = pair_key(row.thread, row.function);
    if (map_get(&r->row_by_key, key) == MAP_ABSENT)
        r->failed |= !vec_push(&table->rows, row) ||
                     !map_put(&r->row_by_key, key, (uint32_t)table->rows.count - 1);
    return map_get(&r->row_by_key, key);
}

static void add_wait(struct ranking *r, struct sleep *sleep, stack_id waiting_stack, int64_t ns)
{
    const struct wakeup *wakeup = sleep->wakeup;
    uint32_t index = row_for(r, wakeup);
    if (index == MAP_ABSENT)
        return;
    struct waker_row *row = &r->table->rows.items[index];
    row->direct_ns += ns;
    row->wakeups += !sleep->is_counted;
    sleep->is_counted = true;
    row->waiters += tally_add(r, &r->by_waiter, pair_key(index, sleep->tid), 1) == 1;
    function_id place = r->own_functions.items[waiting_stack];
    int64_t sum = place ? tally_add(r, &r->by_place, pair_key(index, place), ns) : 0;
    if (sum > row->waited_in_ns) {
        row->waited_in_ns = sum;
        row->waited_in = place;
    }
}

static void add_blame(struct ranking *r, const struct sleep *sleep)
{
    uint32_t index = row_for(r, sleep->wakeup);
    stack_id stack = sleep->wakeup->stack;
    if (index == MAP_ABSENT)
        return;
    struct waker_row *row = &r->table->rows.items[index];
    row->waited_ns += sleep->blamed_ns;
    int64_t sum = stack ? tally_add(r, &r->by_stack, pair_key(index, stack), sleep->blamed_ns) : 0;
    if (sum > row->stack_ns) {
        row->stack_ns = sum;
        row->stack = stack;
    }
}

static void add_waits(struct ranking *r, const struct samples *waits, const u32_vec *rows)
{
    struct waker_table *table = r->table;
    const struct profile *profile = table->profile;
    for (thread_id id = 1; id < profile->threads.count; id++)
        r->failed |= !map_put(&r->thread_by_task, task_key(profile, id), id);
    vec_each(row, rows) {
        uint32_t tid = profile->threads.items[waits->thread[*row]].tid;
        struct sleep *sleep = sleep_at(&r->sleeps, tid, waits->time[*row]);
        int64_t ns = waits->weight[*row];
        if (!sleep || ns <= 0 || r->failed) /* It was waiting for a CPU. */
            continue;
        table->slept_ns += ns;
        if (!sleep->wakeup) {
            table->unfinished_ns += ns;
        } else if (!sleep->wakeup->waker) {
            table->external_ns += ns;
        } else {
            add_wait(r, sleep, waits->stack[*row], ns);
            sleep_blame(sleep, waits->time[*row], span_end(waits->time[*row], ns));
        }
    }
    vec_each(sleep, &r->sleeps)
        if (sleep->blamed_ns && !r->failed)
            add_blame(r, sleep);
}

static int compare_rows(const void *left, const void *right)
{
    const struct waker_row *a = left, *b = right;
    if (a->waited_ns != b->waited_ns)
        return COMPARE(b->waited_ns, a->waited_ns);
    return COMPARE(pair_key(a->thread, a->function), pair_key(b->thread, b->function));
}

bool waker_table_set_keys(struct waker_table *table, const char *keys, struct error *err)
{
    bool both = strcmp(keys, "thread,function") == 0 || strcmp(keys, "function,thread") == 0;
    table->by_thread = both || strcmp(keys, "thread") == 0;
    table->by_function = both || strcmp(keys, "function") == 0;
    return table->by_thread || table->by_function ||
           error_set(err, EINVAL,
                     "wakers are grouped by thread, function or thread,function, not '%.100s'",
                     keys);
}

static bool require_wakeups(const struct profile *profile, struct error *err)
{
    bool has_waits = false;
    vec_each(event, &profile->events)
        has_waits |= event_is_off_cpu(profile, event);
    return (has_waits && schedule_has_wakeups(profile)) ||
           error_set(err, EINVAL,
                     "this profile does not say who woke its threads, which the kernel tells only "
                     "root; record with `sudo hearth record --wall COMMAND`");
}

bool waker_table_build(struct waker_table *table, const struct selection *selection,
                       struct error *err)
{
    const struct profile *profile = table->profile;
    struct selection of_waits = *selection;
    of_waits.event = EVENT_OFF_CPU;
    SCOPED(spans_free) struct spans spans = { 0 };
    SCOPED(ranking_free) struct ranking ranking = { table };
    SCOPED(vec_release) u32_vec rows = { 0 };
    struct amount whole;
    if (!require_wakeups(profile, err) || !spans_select(&spans, profile, &of_waits, &whole, err) ||
        !event_require(spans.event, SAMPLE_TIME, "wakers", err) ||
        !event_require(spans.event, SAMPLE_THREAD, "wakers", err))
        return false;
    if (!selection_rows(&of_waits, profile, spans.event, &rows) ||
        !sleeps_find(&ranking.sleeps, profile) || !find_own_functions(&ranking))
        return error_no_memory(err);
    add_waits(&ranking, &spans.event->samples, &rows);
    vec_sort(&table->rows, compare_rows);
    return !ranking.failed || error_no_memory(err);
}

void waker_table_free(struct waker_table *table)
{
    vec_free(&table->rows);
}
