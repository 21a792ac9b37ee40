#include "core/query/views/sched/latency.h"

#include "core/base/map.h"
#include "core/base/text.h"

#include <errno.h>
#include <string.h>

/* A task's figures while they are being summed. */
struct task_sum {
    struct task_latency task;
    i64_vec delays;
};

struct task_sums {
    const struct selection *selection;
    VEC(struct task_sum) all;
    uint32_t lifetime; /* of the last one */
};

static void task_sum_free(struct task_sum *task_sum)
{
    vec_free(&task_sum->delays);
}

static void task_sums_free(struct task_sums *task_sums)
{
    vec_each(task_sum, &task_sums->all)
        task_sum_free(task_sum);
    vec_free(&task_sums->all);
}

static void update_worst(struct task_latency *task, int64_t delay, int64_t start, thread_id thread)
{
    if (delay > task->max_delay_ns || (delay == task->max_delay_ns && start < task->worst_start)) {
        task->max_delay_ns = delay;
        task->worst_start = start;
        task->worst_thread = thread;
    }
}

static bool add_slice(void *context, const struct time_slice *slice)
{
    struct task_sums *task_sums = context;
    if ((!task_sums->all.count || task_sums->lifetime != slice->lifetime) &&
        !vec_push(&task_sums->all,
                  (struct task_sum){ { .threads = 1, .max_delay_ns = NOT_MEASURED } }))
        return false;
    task_sums->lifetime = slice->lifetime;
    struct task_sum *task_sum = &vec_last(&task_sums->all);
    struct task_latency *task = &task_sum->task;
    int64_t ran = selected_length(task_sums->selection, slice->start, slice->end);
    task->thread = slice->thread;
    task->slices++;
    task->longest_run_ns = MAX(task->longest_run_ns, ran);
    add_ns(&task->run_ns, ran);
    if (!selection_has_time(task_sums->selection, slice->start))
        return true;
    task->switches += slice->is_switch;
    task->migrations += slice->is_migration;
    if (slice->delay == NOT_MEASURED)
        return true;
    add_ns(&task->delay_ns, slice->delay);
    update_worst(task, slice->delay, slice->start - slice->delay, slice->thread);
    return vec_push(&task_sum->delays, slice->delay);
}

static bool merge_task_sum(struct task_sum *into, const struct task_sum *from)
{
    struct task_latency *sum = &into->task;
    const struct task_latency *more = &from->task;
    sum->threads += more->threads;
    sum->slices += more->slices;
    sum->switches += more->switches;
    sum->migrations += more->migrations;
    sum->longest_run_ns = MAX(sum->longest_run_ns, more->longest_run_ns);
    add_ns(&sum->run_ns, more->run_ns);
    add_ns(&sum->delay_ns, more->delay_ns);
    update_worst(sum, more->max_delay_ns, more->worst_start, more->worst_thread);
    vec_each(delay, &from->delays)
        if (!vec_push(&into->delays, *delay))
            return false;
    return true;
}

/* A task that was merged into another is left with no threads. */
static bool merge_by_name(struct task_sums *task_sums, const struct profile *profile)
{
    SCOPED(map_free) struct map first_by_name = { 0 };
    for (uint32_t i = 0; i < task_sums->all.count; i++) {
        struct task_sum *task_sum = &task_sums->all.items[i];
        string_id name = profile->threads.items[task_sum->task.thread].name;
        uint32_t first = map_get(&first_by_name, name);
        if (first == MAP_ABSENT) {
            if (!map_put(&first_by_name, name, i))
                return false;
            continue;
        }
        if (!merge_task_sum(&task_sums->all.items[first], task_sum))
            return false;
        task_sum->task.threads = 0;
    }
    return true;
}

static void sift_down(int64_t *heap, size_t count, size_t place)
{
    int64_t value = heap[place];
    for (size_t child; (child = place * 2 + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= value)
            break;
        heap[place] = heap[child];
    }
    heap[place] = value;
}

/* The rank counts from 1. It reorders the delays, so that the longest form a heap at the start. */
static int64_t nth_longest(i64_vec *delays, size_t rank)
{
    int64_t *items = delays->items;
    for (size_t place = rank / 2; place-- > 0;)
        sift_down(items, rank, place);
    for (size_t i = rank; i < delays->count; i++) {
        int64_t shortest = items[0];
        if (items[i] <= shortest)
            continue;
        items[0] = items[i];
        items[i] = shortest;
        sift_down(items, rank, 0);
    }
    return items[0];
}

/* The p99 uses the nearest rank, so it is a real delay. With fewer than 100 delays, it is the
 * longest. */
static struct task_latency finish_task(struct task_sum *task_sum)
{
    struct task_latency task = task_sum->task;
    int64_t count = task.delays = (int64_t)task_sum->delays.count;
    task.mean_delay_ns = count ? task.delay_ns / count : NOT_MEASURED;
    task.p99_delay_ns =
        count ? nth_longest(&task_sum->delays, 1 + (size_t)count / 100) : NOT_MEASURED;
    return task;
}

static bool is_listed(const struct latency_table *table, const struct task_latency *task)
{
    if (!task->threads || !table->search)
        return task->threads;
    const struct thread *thread = &table->profile->threads.items[task->thread];
    return search_matches(table->search, profile_string(table->profile, thread->name)) ||
           (task->threads == 1 && search_matches(table->search, decimal_text(thread->tid, 0).text));
}

bool latency_table_build(struct latency_table *table, const struct selection *selection,
                         struct error *err)
{
    SCOPED(task_sums_free) struct task_sums task_sums = { selection };
    SCOPED(task_sum_free) struct task_sum total = { { .max_delay_ns = NOT_MEASURED } };
    if (!time_slices_visit(table->profile, selection, add_slice, &task_sums, &table->totals, err))
        return false;
    if (table->by_name && !merge_by_name(&task_sums, table->profile))
        return error_no_memory(err);
    vec_each(task_sum, &task_sums.all)
        if (is_listed(table, &task_sum->task) &&
            (!vec_push(&table->tasks, finish_task(task_sum)) || !merge_task_sum(&total, task_sum)))
            return error_no_memory(err);
    table->total = finish_task(&total);
    return true;
}

void latency_table_free(struct latency_table *table)
{
    vec_free(&table->tasks);
}

struct sorting {
    const struct profile *profile;
    enum latency_key keys[LATENCY_KEYS];
    size_t count;
    bool reverses_first_key;
};

static int64_t value_of(const struct profile *profile, const struct task_latency *task,
                        enum latency_key key)
{
    const int64_t values[LATENCY_KEYS] = {
        [LATENCY_TID] = profile->threads.items[task->thread].tid,
        [LATENCY_RUNTIME] = task->run_ns,
        [LATENCY_SWITCHES] = task->switches,
        [LATENCY_MEAN] = task->mean_delay_ns,
        [LATENCY_P99] = task->p99_delay_ns,
        [LATENCY_MAX] = task->max_delay_ns,
        [LATENCY_WHEN] = task->worst_start,
    };
    return values[key];
}

static bool descends_by_default(enum latency_key key)
{
    return key >= LATENCY_RUNTIME && key <= LATENCY_MAX;
}

static int compare_by(const struct profile *profile, const struct task_latency *a,
                      const struct task_latency *b, enum latency_key key)
{
    if (key == LATENCY_NAME)
        return strcmp(profile_string(profile, profile->threads.items[a->thread].name),
                      profile_string(profile, profile->threads.items[b->thread].name));
    if (key == LATENCY_TID && a->threads != b->threads) /* a merged row shows no tid, but this */
        return COMPARE(a->threads, b->threads);
    int64_t left = value_of(profile, a, key), right = value_of(profile, b, key);
    return descends_by_default(key) ? COMPARE(right, left) : COMPARE(left, right);
}

static int compare_tasks(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    const struct task_latency *a = left, *b = right;
    for (size_t i = 0; i < sorting->count; i++) {
        if (sorting->keys[i] >= LATENCY_MEAN && !a->delays != !b->delays)
            return a->delays ? -1 : 1;
        int order = compare_by(sorting->profile, a, b, sorting->keys[i]);
        if (order)
            return i == 0 && sorting->reverses_first_key ? COMPARE(0, order) : order;
    }
    int order = compare_by(sorting->profile, a, b, LATENCY_TID);
    return order ? order : COMPARE(a->thread, b->thread);
}

static bool parse_keys(struct sorting *sorting, const char *list, struct error *err)
{
    static const char *const names[LATENCY_KEYS] = { "comm", "pid", "runtime", "switch",
                                                     "avg",  "p99", "max",     "when" };
    do {
        list += strspn(list, " ");
        size_t length = strcspn(list, ","), key = 0;
        while (key < LATENCY_KEYS && (strncmp(names[key], list, length) != 0 || names[key][length]))
            key++;
        if (key == LATENCY_KEYS)
            return error_set(err, EINVAL,
                             "sort takes any of avg, p99, max, when, switch, runtime, comm and "
                             "pid, with commas between, not '%.*s'",
                             (int)MIN(length, (size_t)100), list);
        if (sorting->count < LATENCY_KEYS)
            sorting->keys[sorting->count++] = (enum latency_key)key;
        list += length;
    } while (*list++);
    return true;
}

bool latency_table_sort(struct latency_table *table, const char *keys, enum sort_order order,
                        struct error *err)
{
    struct sorting sorting = { table->profile };
    if (!parse_keys(&sorting, keys, err))
        return false;
    sorting.reverses_first_key = order != ORDER_DEFAULT && (order == ORDER_DESCENDING) !=
                                                               descends_by_default(sorting.keys[0]);
    if (table->tasks.count > 1)
        qsort_r(table->tasks.items, table->tasks.count, sizeof *table->tasks.items, compare_tasks,
                &sorting);
    return true;
}

bool schedule_has_wakeups(const struct profile *profile)
{
    return profile_fact_number(profile, FACT_WAKEUPS, 0) || profile->wakeups.count;
}

struct latency_notes latency_notes_of(const struct latency_table *table)
{
    struct latency_notes notes = { 0 };
    const size_t size = sizeof notes.texts[0];
    int64_t unmeasured = table->total.switches - table->total.delays;
    if (table->total.switches && !schedule_has_wakeups(table->profile))
        snprintf(notes.texts[notes.count++], size,
                 "Wake-ups were not recorded, so delays are known only where a thread was "
                 "preempted: %s of %s switches. `sudo hearth sched record` measures them all.",
                 count_text(table->total.delays).text, count_text(table->total.switches).text);
    else if (unmeasured > 0)
        snprintf(notes.texts[notes.count++], size,
                 "The delay of %s of %s switches is not known, since the wake-up is not in the "
                 "recording or follows a gap.",
                 count_text(unmeasured).text, count_text(table->total.switches).text);
    if (table->totals.gap_ns > table->total.run_ns / 1000)
        snprintf(notes.texts[notes.count++], size,
                 "Gaps, where switches were lost or not recorded, hide %s of the threads' time. No "
                 "figure includes them.",
                 duration_text((double)table->totals.gap_ns).text);
    return notes;
}
