#include "cli/top/window.h"

#include "core/profile/display_names.h"
#include "core/profile/process_tree.h"

#include <math.h>

struct step {
    struct builder builder;
    struct copier old, fresh;
    struct map processes; /* by pid and name, so that the two sources share rows */
    struct map row_index;
    struct map places; /* numbers each pair of a thread and a CPU */
    fading_rows rows;
};

static void step_free(struct step *s)
{
    copier_free(&s->old);
    copier_free(&s->fresh);
    map_free(&s->processes);
    map_free(&s->row_index);
    map_free(&s->places);
    vec_free(&s->rows);
    profile_free(s->builder.profile);
    builder_free(&s->builder);
}

void window_free(struct window *window)
{
    vec_each(rows, &window->rows)
        vec_free(rows);
    vec_free(&window->rows);
    profile_free(window->profile);
}

void copy_description(struct copier *copier)
{
    static const char *const keys[] = {
        FACT_COMMAND,      FACT_HOST,          FACT_KERNEL,           FACT_ARCH,
        FACT_RECORDER,     FACT_CPUS,          FACT_STACK_COPY_BYTES, FACT_KERNEL_SAMPLED,
        FACT_STACK_COPIER, FACT_NO_BPF_REASON, FACT_CHAINS_AT_SAMPLE
    };
    vec_each(source, &copier->from->events) {
        struct event event = *source;
        event.columns = SAMPLE_COUNT | SAMPLE_THREAD | SAMPLE_CPU;
        copy_row(copier, TABLE_EVENTS, &event);
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct fact *fact = profile_fact(copier->from, keys[i]);
        if (fact)
            copy_row(copier, TABLE_FACTS, fact);
    }
}

static thread_id share_thread(struct step *s, struct copier *copier, thread_id id)
{
    process_id process = copier->from->threads.items[id].process;
    uint32_t *copied = &copier->ids[TABLE_PROCESSES].items[process];
    if (!process || *copied)
        return copy_id(copier, TABLE_THREADS, id);
    const struct process *row = &copier->from->processes.items[process];
    uint64_t key = pair_key(row->pid, copy_string(copier, row->name));
    uint32_t known = map_get(&s->processes, key);
    *copied = known == MAP_ABSENT ? 0 : known;
    thread_id thread = copy_id(copier, TABLE_THREADS, id);
    s->builder.failed |= !map_put(&s->processes, key, *copied);
    copy_process_command(copier, process, process_image_of(copier->from, process));
    return thread;
}

/* Returns the key's value, which is `next` if the key is new. */
static uint32_t number_of(struct step *s, struct map *map, uint64_t key, size_t next)
{
    uint32_t known = map_get(map, key);
    s->builder.failed |= known == MAP_ABSENT && !map_put(map, key, (uint32_t)next);
    return known == MAP_ABSENT ? (uint32_t)next : known;
}

static void add_row(struct step *s, struct copier *copier, struct fading_row row)
{
    row.stack = copy_id(copier, TABLE_STACKS, row.stack);
    row.thread = share_thread(s, copier, row.thread);
    uint32_t place = number_of(s, &s->places, pair_key(row.thread, row.cpu), s->places.count);
    uint32_t index = number_of(s, &s->row_index, pair_key(row.stack, place), s->rows.count);
    if (index >= s->rows.count) {
        s->builder.failed |= !vec_push(&s->rows, row);
        return;
    }
    s->rows.items[index].weight += row.weight;
    s->rows.items[index].samples += row.samples;
}

/* Systematic sampling: the weights of small rows accumulate, and the row that completes a quantum
 * survives. The sum starts at a level that differs from step to step, so no place in the list is
 * favoured. */
static void add_faded_rows(struct step *s, const struct window *window, const fading_rows *rows,
                           double kept)
{
    double weight = 0, samples = 0;
    vec_each(row, rows) {
        weight += row->weight;
        samples += row->samples;
    }
    if (weight <= 0 || samples <= 0)
        return;
    double quantum = MAX(weight * kept / (double)window->max_rows, weight / samples);
    double level = quantum * ldexp((double)(hash_mix(window->steps, 0) >> 32), -32);
    vec_each(old, rows) {
        struct fading_row row = *old;
        row.weight *= kept;
        if (row.weight < quantum) {
            if ((level += row.weight) < quantum)
                continue;
            level -= quantum;
            row.weight = quantum;
        }
        row.samples *= row.weight / old->weight;
        add_row(s, &s->old, row);
    }
}

static void add_fresh_rows(struct step *s, const struct samples *fresh)
{
    for (size_t i = 0; i < fresh->rows; i++)
        add_row(s, &s->fresh,
                (struct fading_row){ fresh->stack[i], fresh->thread ? fresh->thread[i] : 0,
                                     fresh->cpu ? fresh->cpu[i] : 0, (double)fresh->weight[i],
                                     samples_count_at(fresh, i) });
}

/* What rounding takes from one row goes to the next, so that sums stay true. */
static int64_t round_carrying(double value, double *carry)
{
    int64_t rounded = MAX(llround(value + *carry), 0);
    *carry += value - (double)rounded;
    return rounded;
}

static void store_rows(struct step *s, uint32_t event)
{
    double weight_carry = 0, samples_carry = 0;
    vec_each(row, &s->rows) {
        struct sample sample = { row->stack, round_carrying(row->weight, &weight_carry),
                                 .cpu = row->cpu, .thread = row->thread };
        int64_t count = round_carrying(row->samples, &samples_carry);
        sample.count = (uint32_t)MIN(count, UINT32_MAX);
        builder_sample(&s->builder, event, &sample);
    }
}

static void add_losses(struct step *s, struct window *window, const struct profile *fresh,
                       double kept)
{
    for (uint32_t kind = LOSS_SAMPLES; kind < COUNT_OF(window->losses); kind++) {
        double *amount = &window->losses[kind];
        *amount *= kept;
        vec_each(loss, &fresh->losses)
            *amount += loss->kind == kind ? (double)loss->amount : 0;
        if (*amount >= 0.5)
            builder_loss(&s->builder, (struct loss){ 0, llround(*amount), kind });
    }
}

/* Only one segment has it, but what that one lacks stays missing. */
static void keep_memory_notice(struct copier *old)
{
    vec_each(notice, &old->from->notices)
        if (strcmp(profile_string(old->from, notice->kind), "out_of_memory") == 0)
            copy_row(old, TABLE_NOTICES, notice);
}

bool window_step(struct window *window, struct profile *fresh, double kept, struct error *err)
{
    SCOPED(step_free) struct step s = { { profile_new() } };
    s.old = (struct copier){ window->profile, &s.builder };
    s.fresh = (struct copier){ fresh, &s.builder };
    if (!s.builder.profile || !process_tree_build(fresh) || !copier_begin(&s.fresh) ||
        (window->profile && !copier_begin(&s.old)) ||
        !vec_resize(&window->rows, fresh->events.count))
        return error_no_memory(err);
    copy_description(&s.fresh);
    for (uint32_t event = 0; event < fresh->events.count && !s.builder.failed; event++) {
        fading_rows *rows = &window->rows.items[event];
        add_faded_rows(&s, window, rows, kept);
        add_fresh_rows(&s, &fresh->events.items[event].samples);
        store_rows(&s, event);
        vec_free(rows);
        *rows = s.rows;
        s.rows = (fading_rows){ 0 };
        map_free(&s.row_index);
        s.row_index = (struct map){ 0 };
    }
    add_losses(&s, window, fresh, kept);
    copy_table(&s.fresh, TABLE_NOTICES);
    if (window->profile)
        keep_memory_notice(&s.old);
    s.builder.failed = s.builder.failed || !profile_set_display_names(s.builder.profile);
    if (!builder_check(&s.builder, err))
        return false;
    window->profile = s.builder.profile;
    window->profile->ending = PROFILE_GROWING;
    window->steps++;
    s.builder.profile = NULL;
    return true;
}
