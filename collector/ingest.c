#include "collector/ingest.h"

#include "collector/events/rights.h"
#include "collector/process/proc_scan.h"
#include "collector/sched/sightings.h"
#include "collector/stacks/jit_images.h"
#include "collector/stacks/sample_stack.h"
#include "core/base/io.h"

#include <stdio.h>

/* The kernel lifts a throttle at its next tick, or when the task next runs. */
static const uint64_t longest_throttle_ns = 10 * NS_PER_MS;
static const uint64_t exited_thread_kept_ns = NS_PER_SECOND;

struct ingest {
    struct builder *builder;
    struct ingest_options options;
    struct tasks tasks;
    struct binaries binaries;
    struct jit_images jits;
    struct stack_maker *stacks;
    struct sightings sightings;
    struct trace_fields *fields; /* NULL until a tracepoint is described */
    uint64_t time_origin;
    uint64_t now; /* the time of the latest record */
    uint64_t last_rescan;
    u64_vec throttled_since; /* by CPU */
    uint64_t throttled_ns;   /* not yet in the profile */
    struct map event_by_thread_and_cpu;
    bool has_short_wait_stack;
};

static void apply_scanned(void *ingest, const struct record *record)
{
    ingest_record(ingest, record);
}

struct ingest *ingest_new(struct builder *builder, const struct ingest_options *options,
                          struct error *err)
{
    struct ingest *ingest = calloc(1, sizeof *ingest);
    struct mapping_sink sink = { apply_scanned, ingest };
    if (ingest)
        ingest->binaries.context =
            (struct code_context){ builder, options->paths, options->origin };
    if (!ingest || !(ingest->stacks = stack_maker_new(&ingest->binaries.context, options->host,
                                                      options->roots, sink))) {
        free(ingest);
        error_no_memory(err);
        return NULL;
    }
    ingest->builder = ingest->tasks.builder = builder;
    ingest->tasks.from_file = options->origin != NULL;
    ingest->options = *options;
    ingest->time_origin = UINT64_MAX;
    jit_images_begin(&ingest->jits, &ingest->tasks, &ingest->binaries.context);
    ingest->binaries.lines = line_thread_start(options->skip_lines, err);
    if (ingest->binaries.lines)
        return ingest;
    ingest_free(ingest);
    return NULL;
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    /* The line thread reads through the tasks' views, and the tasks hold binaries. */
    line_thread_stop(ingest->binaries.lines);
    ingest->binaries.lines = NULL;
    schedule_free(ingest->sightings.schedule);
    jit_images_free(&ingest->jits);
    tasks_free(&ingest->tasks);
    binaries_free(&ingest->binaries);
    stack_maker_free(ingest->stacks);
    trace_fields_free(ingest->fields);
    vec_free(&ingest->throttled_since);
    map_free(&ingest->event_by_thread_and_cpu);
    free(ingest);
}

void ingest_load_kernel_symbols(struct ingest *ingest)
{
    stack_maker_load_kernel(ingest->stacks);
}

void ingest_set_time_origin(struct ingest *ingest, uint64_t time)
{
    ingest->time_origin = time;
}

static const char *name_kernel_function(void *stacks, uint64_t *address)
{
    return stack_maker_kernel_function(stacks, address);
}

void ingest_describe_fields(struct ingest *ingest, uint32_t event, struct trace_format format)
{
    if (ingest->fields || (ingest->fields = trace_fields_new(name_kernel_function, ingest->stacks)))
        trace_fields_describe(ingest->fields, event, format);
    else
        ingest->builder->failed = true;
}

static int64_t profile_time(const struct ingest *ingest, uint64_t time)
{
    return (int64_t)MIN(time - MIN(time, ingest->time_origin), (uint64_t)INT64_MAX);
}

void ingest_follow_schedule(struct ingest *ingest, const struct schedule_options *options)
{
    ingest->sightings = (struct sightings){ schedule_new(ingest->builder, options), *options,
                                            &ingest->tasks, ingest->options.drop_foreign_tasks };
    ingest->builder->failed |= !ingest->sightings.schedule;
}

void ingest_flush_schedule(struct ingest *ingest, uint64_t time)
{
    if (ingest->sightings.schedule)
        schedule_flush(ingest->sightings.schedule, profile_time(ingest, time));
}

void ingest_suspend_schedule(struct ingest *ingest, uint64_t time)
{
    if (ingest->sightings.schedule)
        schedule_suspend(ingest->sightings.schedule, profile_time(ingest, time));
}

void ingest_resume_schedule(struct ingest *ingest)
{
    if (ingest->sightings.schedule)
        schedule_resume(ingest->sightings.schedule);
}

void ingest_end_schedule(struct ingest *ingest, uint64_t time)
{
    if (ingest->sightings.schedule)
        schedule_end(ingest->sightings.schedule, profile_time(ingest, time));
}

void ingest_scan_process(struct ingest *ingest, uint32_t pid)
{
    if (ingest->options.origin || proc_scan_process(pid, apply_scanned, ingest) ||
        has_capability(CAP_SYS_PTRACE))
        return;
    char remedy[sizeof(struct remedy)];
    snprintf(remedy, sizeof remedy, "To read them, %s.",
             remedy_for_capability(CAP_SYS_PTRACE).text);
    builder_notice(ingest->builder, "maps_denied",
                   "hearth may not read /proc/PID/maps of other users' processes, so the code that "
                   "they had loaded before the recording has no names and no callers.",
                   remedy);
}

static bool is_file(const char *path)
{
    return (path[0] == '/' && strncmp(path, "//anon", 6) != 0 &&
            strncmp(path, "/dev/zero", 9) != 0 && strncmp(path, "/anon_hugepage", 14) != 0) ||
           strcmp(path, "[vdso]") == 0;
}

/* The kernel's own pages, such as [vsyscall] and [uprobes], are in no file either. */
static bool is_anonymous(const char *path)
{
    static const char *const pages[] = { "[vsyscall]", "[uprobes]", "[vectors]", "[sigpage]" };
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        if (strcmp(path, pages[i]) == 0)
            return false;
    return !is_file(path);
}

static void apply_mapping(struct ingest *ingest, const struct record *record)
{
    const struct mapping_record *mapped = &record->mapping;
    struct live_thread *thread = tasks_get(&ingest->tasks, record->pid, record->tid);
    if (!thread)
        return;
    struct mapping mapping = { mapped->start, mapped->start + mapped->size, mapped->file_offset };
    /* A runtime maps its jitdump only to announce it. */
    bool has_binary = is_file(mapped->path) && !pid_of_jitdump(path_basename(mapped->path));
    if (has_binary && !(mapping.binary = binaries_find(&ingest->binaries, mapped))) {
        mapping.binary = binaries_open(&ingest->binaries, mapped, thread->tid,
                                       tasks_view(&ingest->tasks, thread));
        ingest->builder->failed |= !mapping.binary;
    }
    /* Some runtimes map their code twice, to write and to run, through a file in memory. */
    bool in_memory = strncmp(mapped->path, "/memfd:", 7) == 0 && mapping.binary &&
                     !mapping.binary->symbols.file.elf && !mapped->build_id.size;
    if (in_memory)
        mapping.binary = NULL;
    /* A mapping without a time is from /proc, so what it replaced is not known. */
    mapping.may_be_copy =
        !ingest->options.origin && !(mapping.binary && mapping.binary->symbols.file.elf) &&
        (!record->time ||
         address_space_has_binary(&thread->process->mappings, mapping.start, mapping.end));
    jit_images_note_mapping(&ingest->jits, thread, mapped, in_memory || is_anonymous(mapped->path));
    const uint64_t change[] = { thread->process->layout, mapping.start, mapping.end,
                                mapping.file_offset, mapping.binary ? mapping.binary->serial : 0 };
    thread->process->layout = hash_bytes(change, sizeof change);
    ingest->builder->failed |= !address_space_map(&thread->process->mappings, mapping);
}

static bool is_second_sample(struct ingest *ingest, const struct record *record)
{
    uint64_t key = hash_mix(pair_key(record->tid, record->cpu), record->event);
    uint32_t event = (uint32_t)(record->event_id % MAP_ABSENT);
    uint32_t first = map_get(&ingest->event_by_thread_and_cpu, key);
    if (first == MAP_ABSENT)
        ingest->builder->failed |= !map_put(&ingest->event_by_thread_and_cpu, key, event);
    return first != MAP_ABSENT && first != event;
}

static void apply_sample(struct ingest *ingest, const struct record *record)
{
    struct live_thread *thread = tasks_find(&ingest->tasks, record->pid, record->tid);
    if (!thread && ingest->options.drop_foreign_tasks)
        return;
    if (ingest->options.drop_second_samples && is_second_sample(ingest, record))
        return;
    if (!thread && !tasks_find_process(&ingest->tasks, record->pid))
        ingest_scan_process(ingest, record->pid);
    if (!thread && !(thread = tasks_get(&ingest->tasks, record->pid, record->tid)))
        return;
    struct jit_code *jit = jit_images_note_sample(&ingest->jits, record);
    struct sample sample = {
        .stack = stack_of_sample(ingest->stacks, thread, jit, record),
        .weight = (int64_t)record->sample.period,
        .time = profile_time(ingest, record->time),
        .cpu = record->cpu,
    };
    sample.thread = tasks_thread_row(&ingest->tasks, thread);
    if (ingest->fields && record->sample.raw_size)
        sample.fields = builder_string(
            ingest->builder, trace_fields_text(ingest->fields, record->event, record->sample.raw,
                                               record->sample.raw_size));
    builder_sample(ingest->builder, record->event, &sample);
    sightings_take_stack(&ingest->sightings, record, sample.time, thread, sample.stack);
}

static void apply_wait_stack(struct ingest *ingest, const struct record *record)
{
    struct live_thread *thread = sightings_thread(&ingest->sightings, record->pid, record->tid);
    if (!thread)
        return;
    struct jit_code *jit = jit_images_note_sample(&ingest->jits, record);
    stack_id stack = stack_of_sample(ingest->stacks, thread, jit, record);
    sightings_take_stack(&ingest->sightings, record, profile_time(ingest, record->time), thread,
                         stack);
    ingest->has_short_wait_stack |=
        !record->sample.while_blocked && stack_maker_fell_short(ingest->stacks, record);
}

bool ingest_take_short_wait_stack(struct ingest *ingest)
{
    bool had = ingest->has_short_wait_stack;
    ingest->has_short_wait_stack = false;
    return had;
}

/* The lost records may have been mappings, which /proc still knows. */
static void rescan_processes(struct ingest *ingest)
{
    if (ingest->last_rescan && ingest->now - ingest->last_rescan < NS_PER_SECOND)
        return;
    ingest->last_rescan = ingest->now;
    SCOPED(map_free) struct map scanned = { 0 };
    for (size_t i = 0, count = ingest->tasks.threads.count; i < count; i++) {
        const struct live_thread *thread = &ingest->tasks.threads.items[i];
        uint32_t pid = thread->process->pid;
        if (!thread->exit_time && map_get(&scanned, pid) == MAP_ABSENT && map_put(&scanned, pid, 0))
            ingest_scan_process(ingest, pid);
    }
}

static void apply_throttle(struct ingest *ingest, const struct record *record)
{
    u64_vec *all = &ingest->throttled_since;
    if (record->cpu >= all->count && !vec_resize(all, (size_t)record->cpu + 1)) {
        ingest->builder->failed = true;
        return;
    }
    uint64_t *since = &all->items[record->cpu];
    if (*since)
        ingest->throttled_ns += MIN(record->time - *since, longest_throttle_ns);
    *since = record->kind == RECORD_THROTTLE ? record->time : 0;
}

static void add_loss(struct ingest *ingest, enum loss_kind kind, uint64_t amount)
{
    builder_loss(ingest->builder,
                 (struct loss){ profile_time(ingest, ingest->now), (int64_t)amount, kind });
}

void ingest_record(struct ingest *ingest, const struct record *record)
{
    if (ingest->builder->failed)
        return;
    ingest->now = MAX(ingest->now, record->time);
    switch (record->kind) {
    case RECORD_SAMPLE:
        apply_sample(ingest, record);
        break;
    case RECORD_MAPPING:
        apply_mapping(ingest, record);
        break;
    case RECORD_NAME:
        tasks_apply_name(&ingest->tasks, record);
        jit_images_note_task(&ingest->jits, record);
        break;
    case RECORD_FORK:
        tasks_apply_fork(&ingest->tasks, record);
        jit_images_note_task(&ingest->jits, record);
        break;
    case RECORD_EXIT:
        tasks_apply_exit(&ingest->tasks, record);
        jit_images_note_task(&ingest->jits, record);
        break;
    case RECORD_LOST_SAMPLES:
        add_loss(ingest, LOSS_SAMPLES, record->lost);
        break;
    case RECORD_LOST_TASK_RECORDS:
        if (record->lost)
            add_loss(ingest, LOSS_TASK_RECORDS, record->lost);
        rescan_processes(ingest);
        break;
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        apply_throttle(ingest, record);
        break;
    case RECORD_KERNEL_MAPPING:
    case RECORD_KERNEL_SYMBOL:
        stack_maker_note_kernel(ingest->stacks, record);
        break;
    case RECORD_WAIT_STACK:
        apply_wait_stack(ingest, record);
        break;
    case RECORD_SWITCH:
    case RECORD_WAKEUP:
    case RECORD_THREAD_FOUND:
    case RECORD_SCHED_TRACEPOINT:
    case RECORD_DEFERRED_CHAIN:
    case RECORD_IGNORED:
        break;
    }
    sightings_take(&ingest->sightings, record, profile_time(ingest, record->time));
}

bool ingest_tend(struct ingest *ingest, int wait_ms)
{
    if (ingest->throttled_ns)
        add_loss(ingest, LOSS_THROTTLED_NS, ingest->throttled_ns);
    ingest->throttled_ns = 0;
    tasks_forget_exited(&ingest->tasks, ingest->now - MIN(ingest->now, exited_thread_kept_ns));
    jit_images_tend(&ingest->jits);
    binaries_tend(&ingest->binaries);
    return line_thread_collect(ingest->binaries.lines, ingest->builder, wait_ms);
}

size_t ingest_inherited_mappings(const struct ingest *ingest)
{
    return ingest->tasks.inherited_mappings;
}

bool ingest_awaits_exit(const struct ingest *ingest)
{
    return jit_images_await_exit(&ingest->jits);
}

void ingest_finish(struct ingest *ingest)
{
    jit_images_finish(&ingest->jits);
}

struct file_lender ingest_file_lender(struct ingest *ingest)
{
    return (struct file_lender){ ingest->options.paths, binaries_lend, &ingest->binaries };
}
