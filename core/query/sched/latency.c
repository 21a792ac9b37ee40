#include "core/query/sched/latency.h"

#include "core/base/map.h"
#include "core/base/text.h"

#include <errno.h>
#include <string.h>

/* A task while it is added up. */
struct tally {
    struct task_latency task;
    i64_vec delays;
};

struct tallies {
    const struct selection *selection;
    VEC(struct tally) all;
    uint32_t life; /* of the last one */
};

static void tally_free(struct tally *tally)
{
    vec_free(&tally->delays);
}

static void tallies_free(struct tallies *tallies)
{
    vec_each(tally, &tallies->all)
        tally_free(tally);
    vec_free(&tallies->all);
}

static void offer_worst(struct task_latency *task, int64_t delay, int64_t start, thread_id thread)
{
    if (delay > task->max_delay_ns || (delay == task->max_delay_ns && start < task->worst_start)) {
        task->max_delay_ns = delay;
        task->worst_start = start;
        task->worst_thread = thread;
    }
}

static bool add_turn(void *context, const struct turn *turn)
{
    struct tallies *tallies = context;
    if ((!tallies->all.count || tallies->life != turn->life) &&
        !vec_push(&tallies->all, (struct tally){ { .threads = 1, .max_delay_ns = NOT_MEASURED } }))
        return false;
    tallies->life = turn->life;
    struct tally *tally = &vec_last(&tallies->all);
    struct task_latency *task = &tally->task;
    int64_t ran = selected_length(tallies->selection, turn->start, turn->end);
    task->thread = turn->thread;
    task->turns++;
    task->longest_run_ns = MAX(task->longest_run_ns, ran);
    add_ns(&task->run_ns, ran);
    if (!selection_has_time(tallies->selection, turn->start))
        return true;
    task->switches += turn->is_switch;
    task->migrations += turn->is_migration;
    if (turn->delay == NOT_MEASURED)
        return true;
    add_ns(&task->delay_ns, turn->delay);
    offer_worst(task, turn->delay, turn->start - turn->delay, turn->thread);
    return vec_push(&tally->delays, turn->delay);
}

static bool absorb(struct tally *into, const struct tally *from)
{
    struct task_latency *sum = &into->task;
    const struct task_latency *more = &from->task;
    sum->threads += more->threads;
    sum->turns += more->turns;
    sum->switches += more->switches;
    sum->migrations += more->migrations;
    sum->longest_run_ns = MAX(sum->longest_run_ns, more->longest_run_ns);
    add_ns(&sum->run_ns, more->run_ns);
    add_ns(&sum->delay_ns, more->delay_ns);
    offer_worst(sum, more->max_delay_ns, more->worst_start, more->worst_thread);
    vec_each(delay, &from->delays)
        if (!vec_push(&into->delays, *delay))
            return false;
    return true;
}

/* Those that were absorbed are left with no threads. */
static bool merge_by_name(struct tallies *tallies, const struct profile *profile)
{
    SCOPED(map_free) struct map first_by_name = { 0 };
    for (uint32_t i = 0; i < tallies->all.count; i++) {
        struct tally *tally = &tallies->all.items[i];
        string_id name = profile->threads.items[tally->task.thread].name;
        uint32_t first = map_get(&first_by_name, name);
        if (first == MAP_ABSENT ? !map_put(&first_by_name, name, i)
                                : !absorb(&tallies->all.items[first], tally))
            return false;
        if (first != MAP_ABSENT)
            tally->task.threads = 0;
    }
    return true;
}

static int compare_delays(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The p99 is by nearest rank: a delay that happened, and the longest unless there are 100. */
static struct task_latency conclude(struct tally *tally)
{
    struct task_latency task = tally->task;
    int64_t count = task.delays = (int64_t)tally->delays.count;
    vec_sort(&tally->delays, compare_delays);
    task.mean_delay_ns = count ? task.delay_ns / count : NOT_MEASURED;
    task.p99_delay_ns = count ? tally->delays.items[count - 1 - count / 100] : NOT_MEASURED;
    return task;
}

bool latency_table_build(struct latency_table *table, const struct selection *selection,
                         struct error *err)
{
    SCOPED(tallies_free) struct tallies tallies = { selection };
    SCOPED(tally_free) struct tally total = { { .max_delay_ns = NOT_MEASURED } };
    if (!turns_visit(table->profile, selection, add_turn, &tallies, &table->survey, err))
        return false;
    if (table->by_name && !merge_by_name(&tallies, table->profile))
        return error_no_memory(err);
    vec_each(tally, &tallies.all)
        if (tally->task.threads &&
            (!vec_push(&table->tasks, conclude(tally)) || !absorb(&total, tally)))
            return error_no_memory(err);
    table->total = conclude(&total);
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
    bool turns_first;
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

static bool usually_descends(enum latency_key key)
{
    return key >= LATENCY_RUNTIME && key <= LATENCY_MAX;
}

static int compare_by(const struct profile *profile, const struct task_latency *a,
                      const struct task_latency *b, enum latency_key key)
{
    if (key == LATENCY_NAME)
        return strcmp(profile_string(profile, profile->threads.items[a->thread].name),
                      profile_string(profile, profile->threads.items[b->thread].name));
    int64_t left = value_of(profile, a, key), right = value_of(profile, b, key);
    return usually_descends(key) ? COMPARE(right, left) : COMPARE(left, right);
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
            return (order < 0) == (i == 0 && sorting->turns_first) ? 1 : -1;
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

bool latency_table_sort(struct latency_table *table, const char *keys, enum latency_order order,
                        struct error *err)
{
    struct sorting sorting = { table->profile };
    if (!parse_keys(&sorting, keys, err))
        return false;
    sorting.turns_first =
        order != ORDER_USUAL && (order == ORDER_DESCENDING) != usually_descends(sorting.keys[0]);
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
    const size_t room = sizeof notes.texts[0];
    int64_t unmeasured = table->total.switches - table->total.delays;
    if (table->total.switches && !schedule_has_wakeups(table->profile))
        snprintf(notes.texts[notes.count++], room,
                 "Wake-ups were not recorded, so delays are known only where a thread was "
                 "preempted: %s of %s switches. `sudo hearth sched record` measures them all.",
                 count_text(table->total.delays).text, count_text(table->total.switches).text);
    else if (unmeasured > 0)
        snprintf(notes.texts[notes.count++], room,
                 "The delay of %s of %s switches is not known, since the wake-up is not in the "
                 "recording or follows a gap.",
                 count_text(unmeasured).text, count_text(table->total.switches).text);
    if (table->survey.gap_ns > table->total.run_ns / 1000)
        snprintf(notes.texts[notes.count++], room,
                 "Gaps, where switches were lost or not recorded, hide %s of the threads' time. No "
                 "figure includes them.",
                 duration_text((double)table->survey.gap_ns).text);
    return notes;
}
