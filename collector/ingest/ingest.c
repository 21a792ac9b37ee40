#include "collector/ingest/ingest.h"

#include "collector/ingest/early_walks.h"
#include "collector/ingest/jit_tracker.h"
#include "collector/ingest/sample_stack.h"
#include "collector/runtimes/jit/code_files.h"
#include "collector/sched/sched_events.h"
#include "core/base/io.h"
#include "core/base/oom.h"

#include <stdio.h>

/* The kernel lifts a throttle at its next tick, or when the task next runs. */
static const uint64_t max_throttle_ns = 10 * NS_PER_MS;
/* Throttles that follow each other closely share a row of losses, of up to this length. */
static const uint64_t max_throttle_row_ns = 100 * NS_PER_MS;
static const uint64_t exited_thread_kept_ns = NS_PER_SECOND;
static const uint64_t kernel_refresh_interval_ns = 300 * NS_PER_SECOND;

struct ingest {
    struct builder *builder;
    struct ingest_options options;
    struct tasks tasks;
    struct binaries binaries;
    struct kernel_code kernel;
    struct jit_tracker jits;
    struct stack_maker *stacks;
    struct early_walks *early_walks; /* NULL until they are needed */
    struct sched_events sched;
    struct trace_fields *fields; /* NULL until a tracepoint is described */
    uint64_t now;                /* the time of the latest record */
    uint64_t last_rescan, last_kernel_refresh;
    bool may_have_lost_exits;
    u64_vec throttled_since; /* by CPU */
    struct record throttled; /* nanoseconds that are not yet in the profile, as a loss */
    struct map event_by_thread_and_cpu;
    bool has_short_wait_stack;
    int64_t hidden_ns;
};

static void apply_scanned(void *ingest, const struct record *record)
{
    ingest_record(ingest, record);
}

struct ingest *ingest_new(struct builder *builder, const struct ingest_options *options,
                          struct error *err)
{
    struct ingest *ingest = calloc(1, sizeof *ingest);
    if (!ingest) {
        error_no_memory(err);
        return NULL;
    }
    ingest->binaries.context = (struct code_context){ builder, options->host };
    ingest->kernel.host = options->host;
    ingest->builder = ingest->tasks.builder = builder;
    ingest->tasks.host = options->host;
    ingest->options = *options;
    ingest->tasks.log = (struct history_log){ .builder = builder,
                                              .time_origin = UINT64_MAX,
                                              .only_sampled = options->only_sampled_processes };
    ingest->sched = (struct sched_events){
        .tasks = &ingest->tasks,
        .drop_foreign_tasks = options->drop_foreign_tasks,
        .tracepoints = { .builder = builder, .sink = apply_scanned, .context = ingest },
    };
    jit_tracker_init(&ingest->jits, &ingest->tasks, &ingest->binaries.context, options->arch,
                     options->chains);
    ingest->stacks =
        stack_maker_new(&ingest->binaries.context, &ingest->kernel, options->arch, options->roots,
                        options->hints, (struct mapping_sink){ apply_scanned, ingest });
    if (ingest->stacks)
        ingest->binaries.lines = line_thread_start(options->skip_lines, err);
    else
        error_no_memory(err);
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
    sched_events_free(&ingest->sched);
    jit_tracker_free(&ingest->jits);
    tasks_free(&ingest->tasks);
    binaries_free(&ingest->binaries);
    early_walks_free(ingest->early_walks);
    stack_maker_free(ingest->stacks);
    kernel_code_free(&ingest->kernel);
    trace_fields_free(ingest->fields);
    vec_free(&ingest->throttled_since);
    map_free(&ingest->event_by_thread_and_cpu);
    free(ingest);
}

void ingest_load_kernel_symbols(struct ingest *ingest)
{
    kernel_code_load(&ingest->kernel, ingest->builder);
}

void ingest_set_time_origin(struct ingest *ingest, uint64_t time)
{
    ingest->tasks.log.time_origin = ingest->last_kernel_refresh = time;
}

static const char *name_kernel_function(void *context, uint64_t *address)
{
    struct ingest *ingest = context;
    return kernel_code_function(&ingest->kernel, ingest->builder, address);
}

void ingest_describe_fields(struct ingest *ingest, uint32_t event, struct trace_format format)
{
    if (!ingest->fields)
        ingest->fields = trace_fields_new(name_kernel_function, ingest);
    if (ingest->fields)
        trace_fields_describe(ingest->fields, event, format);
    else
        ingest->builder->failed = true;
}

int64_t ingest_profile_time(const struct ingest *ingest, uint64_t time)
{
    return history_time(&ingest->tasks.log, time);
}

void ingest_follow_schedule(struct ingest *ingest, const struct sched_options *options)
{
    sched_events_follow(&ingest->sched, options);
}

struct sched_tracepoints *ingest_tracepoints(struct ingest *ingest)
{
    return &ingest->sched.tracepoints;
}

void ingest_flush_schedule(struct ingest *ingest, uint64_t time)
{
    sched_events_flush(&ingest->sched, ingest_profile_time(ingest, time));
}

void ingest_scan_process(struct ingest *ingest, uint32_t pid)
{
    host_scan_process(ingest->options.host, pid, ingest->builder, apply_scanned, ingest);
}

bool ingest_list_processes(struct ingest *ingest, uint64_t *version, watched_processes *list)
{
    if (*version == ingest->tasks.log.changes)
        return false;
    *version = ingest->tasks.log.changes;
    tasks_list_processes(&ingest->tasks, list);
    return true;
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
    struct tracked_thread *thread = tasks_get(&ingest->tasks, record->pid, record->tid);
    if (!thread)
        return;
    struct mapping mapping = { mapped->start, mapped->start + mapped->size, mapped->file_offset };
    bool has_binary = is_file(mapped->path) && !is_jit_announcement(mapped->path);
    mapping.binary = has_binary ? binaries_find(&ingest->binaries, mapped) : NULL;
    if (has_binary && !mapping.binary) {
        mapping.binary = binaries_open(&ingest->binaries, mapped, thread->tid,
                                       tasks_view(&ingest->tasks, thread));
        ingest->builder->failed |= !mapping.binary;
    }
    if (mapping.binary && !thread->process->knows_program) { /* The kernel maps that first. */
        const struct elf_file *file = &mapping.binary->symbols.file;
        thread->process->program = file->elf ? file->build_id : mapped->build_id;
        thread->process->knows_program = true;
    }
    /* Some runtimes map their code twice, to write and to run, through a file in memory. */
    bool in_memory = strncmp(mapped->path, "/memfd:", 7) == 0 && mapping.binary &&
                     !mapping.binary->symbols.file.elf && !mapped->build_id.size;
    if (in_memory)
        mapping.binary = NULL;
    /* A mapping without a time is from /proc, so what it replaced is not known. */
    mapping.may_be_copy = !(mapping.binary && mapping.binary->symbols.file.elf) &&
                          (!record->time || address_space_has_binary(&thread->process->mappings,
                                                                     mapping.start, mapping.end));
    jit_tracker_note_mapping(&ingest->jits, thread, record,
                             in_memory || is_anonymous(mapped->path));
    const uint64_t change[] = { thread->process->layout, mapping.start, mapping.end,
                                mapping.file_offset, mapping.binary ? mapping.binary->serial : 0 };
    thread->process->layout = hash_bytes(change, sizeof change);
    ingest->builder->failed |= !address_space_map(&thread->process->mappings, mapping);
}

static bool is_duplicate_sample(struct ingest *ingest, const struct record *record)
{
    uint64_t key = hash_mix(pair_key(record->tid, record->cpu), record->event);
    uint32_t event = (uint32_t)(record->event_id % MAP_ABSENT);
    uint32_t first = map_get(&ingest->event_by_thread_and_cpu, key);
    if (first == MAP_ABSENT)
        ingest->builder->failed |= !map_put(&ingest->event_by_thread_and_cpu, key, event);
    return first != MAP_ABSENT && first != event;
}

static stack_id find_stack(struct ingest *ingest, struct tracked_thread *thread,
                           const struct record *record)
{
    struct jit_code *jit = jit_tracker_note_sample(&ingest->jits, record);
    stack_id stack =
        ingest->options.only_states ? 0 : stack_of_sample(ingest->stacks, thread, jit, record);
    if (jit)
        tasks_set_runtime_name(thread, attachment_thread_name(&jit->attachment, thread->tid));
    return stack;
}

static void count_hidden_sample(struct ingest *ingest, const struct record *record)
{
    const struct event *event = &ingest->builder->profile->events.items[record->event];
    if (record->event == 0 && event->measure == MEASURES_CPU_TIME)
        ingest->hidden_ns += (int64_t)record->sample.period;
    else if (record->event == 0 && event->measure == MEASURES_CYCLES && event->frequency)
        ingest->hidden_ns += NS_PER_SECOND / event->frequency;
}

static label_set_id find_labels(struct ingest *ingest, const struct tracked_thread *thread,
                                uint64_t cgroup)
{
    const struct label_source *labels = &ingest->options.labels;
    if (!labels->find || !thread || !thread->process->history.row)
        return 0;
    return labels->find(labels->context, &ingest->tasks, thread->process, cgroup);
}

static void apply_sample(struct ingest *ingest, const struct record *record)
{
    struct tracked_thread *thread = tasks_find(&ingest->tasks, record->pid, record->tid);
    if (!thread && ingest->options.drop_foreign_tasks)
        return;
    if (ingest->options.drop_second_samples && is_duplicate_sample(ingest, record))
        return;
    if (!thread && !tasks_find_process(&ingest->tasks, record->pid))
        ingest_scan_process(ingest, record->pid);
    if (!thread)
        thread = tasks_get(&ingest->tasks, record->pid, record->tid);
    if (!thread)
        return;
    struct sample sample = {
        .stack = find_stack(ingest, thread, record),
        .weight = (int64_t)record->sample.period,
        .time = ingest_profile_time(ingest, record->time),
        .cpu = record->cpu,
    };
    if (stack_maker_saw_hidden_work(ingest->stacks)) {
        count_hidden_sample(ingest, record);
        return;
    }
    sample.thread = tasks_thread_row(&ingest->tasks, thread);
    sample.labels = find_labels(ingest, thread, record->sample.cgroup);
    if (ingest->fields && record->sample.raw_size)
        sample.fields = builder_string(
            ingest->builder, trace_fields_text(ingest->fields, record->event, record->sample.raw,
                                               record->sample.raw_size));
    if (!ingest->options.only_states)
        builder_sample(ingest->builder, record->event, &sample);
    sched_events_take_stack(&ingest->sched, record, sample.time, thread, sample.stack);
}

void ingest_hide_library(struct ingest *ingest, const char *path, const char *own_work_prefix)
{
    stack_maker_hide(ingest->stacks, (struct hidden_library){ path, own_work_prefix });
}

int64_t ingest_hidden_time(const struct ingest *ingest)
{
    return ingest->hidden_ns;
}

bool ingest_locate_allocation(struct ingest *ingest, const struct record *record,
                              struct sample *sample)
{
    struct tracked_thread *thread = tasks_find(&ingest->tasks, record->pid, record->tid);
    if (!thread)
        return false;
    *sample = (struct sample){ .stack = find_stack(ingest, thread, record),
                               .time = ingest_profile_time(ingest, record->time),
                               .cpu = record->cpu };
    sample->thread = tasks_thread_row(&ingest->tasks, thread);
    return true;
}

const struct elf_file *ingest_file_at(const struct ingest *ingest, uint32_t pid, uint64_t address)
{
    const struct tracked_process *process = tasks_find_process(&ingest->tasks, pid);
    const struct mapping *mapping =
        process ? address_space_find(&process->mappings, address) : NULL;
    const struct elf_file *file =
        mapping && mapping->binary ? &mapping->binary->symbols.file : NULL;
    return file && file->elf ? file : NULL;
}

static void apply_wait_stack(struct ingest *ingest, const struct record *record)
{
    struct tracked_thread *thread = sched_events_thread(&ingest->sched, record->pid, record->tid);
    if (!thread)
        return;
    stack_id stack = find_stack(ingest, thread, record);
    sched_events_take_stack(&ingest->sched, record, ingest_profile_time(ingest, record->time),
                            thread, stack);
    find_labels(ingest, thread, record->sample.cgroup);
    ingest->has_short_wait_stack |=
        !record->sample.while_blocked && stack_maker_needed_longer_copy(ingest->stacks, record);
}

static void apply_wakeup(struct ingest *ingest, const struct record *record)
{
    const struct record *sample = record->woken.waker_stack;
    struct tracked_thread *waker = record->tid && tasks_find_tid(&ingest->tasks, record->woken.tid)
                                       ? tasks_find(&ingest->tasks, record->pid, record->tid)
                                       : NULL;
    stack_id stack = 0;
    if (waker && waker->exit_time) /* It has lost its events, and its stack. */
        stack = builder_marker(ingest->builder, 0, EXITING_NAME);
    else if (waker && sample)
        stack = find_stack(ingest, waker, sample);
    sched_events_take_wakeup(&ingest->sched, record, ingest_profile_time(ingest, record->time),
                             stack);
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
        const struct tracked_thread *thread = &ingest->tasks.threads.items[i];
        uint32_t pid = thread->process->pid;
        if (!thread->exit_time && map_get(&scanned, pid) == MAP_ABSENT && map_put(&scanned, pid, 0))
            ingest_scan_process(ingest, pid);
    }
}

static void add_loss(struct ingest *ingest, enum loss_kind kind, const struct record *record)
{
    int64_t end =
        ingest_profile_time(ingest, record->lost_since ? record->lost_until : ingest->now);
    int64_t start = record->lost_since ? ingest_profile_time(ingest, record->lost_since) : end;
    builder_loss(ingest->builder, (struct loss){ .time = end,
                                                 .amount = (int64_t)record->lost,
                                                 .kind = kind,
                                                 .duration = MAX(end - start, 0) });
}

static void flush_throttled(struct ingest *ingest)
{
    if (ingest->throttled.lost)
        add_loss(ingest, LOSS_THROTTLED_NS, &ingest->throttled);
    ingest->throttled = (struct record){ 0 };
}

static void add_throttled(struct ingest *ingest, uint64_t since, uint64_t length)
{
    struct record *row = &ingest->throttled;
    if (since > row->lost_until + max_throttle_ns || since > row->lost_since + max_throttle_row_ns)
        flush_throttled(ingest);
    row->lost += length;
    record_widen_loss(row, since, since + length);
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
        add_throttled(ingest, *since, MIN(record->time - *since, max_throttle_ns));
    *since = record->kind == RECORD_THROTTLE ? record->time : 0;
}

void ingest_record(struct ingest *ingest, const struct record *record)
{
    if (ingest->builder->failed)
        return;
    if (ingest->sched.tracepoints.is_enabled)
        sched_tracepoints_translate(&ingest->sched.tracepoints, record);
    ingest->now = MAX(ingest->now, record->time);
    bool may_end_image =
        record->kind == RECORD_EXIT || (record->kind == RECORD_NAME && record->name.by_exec);
    if (may_end_image && ingest->sched.tracker) /* for its states, if it was never sampled */
        find_labels(ingest, tasks_find(&ingest->tasks, record->pid, record->tid), 0);
    switch (record->kind) {
    case RECORD_SAMPLE:
        apply_sample(ingest, record);
        break;
    case RECORD_MAPPING:
        apply_mapping(ingest, record);
        break;
    case RECORD_NAME:
        tasks_apply_name(&ingest->tasks, record);
        jit_tracker_note_task(&ingest->jits, record);
        break;
    case RECORD_FORK:
        tasks_apply_fork(&ingest->tasks, record);
        jit_tracker_note_task(&ingest->jits, record);
        break;
    case RECORD_EXIT:
        tasks_apply_exit(&ingest->tasks, record);
        jit_tracker_note_task(&ingest->jits, record);
        break;
    case RECORD_LOST_SAMPLES:
        add_loss(ingest, LOSS_SAMPLES, record);
        break;
    case RECORD_LOST_TASK_RECORDS:
        if (record->lost)
            add_loss(ingest, LOSS_TASK_RECORDS, record);
        ingest->may_have_lost_exits = true;
        rescan_processes(ingest);
        break;
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        apply_throttle(ingest, record);
        break;
    case RECORD_KERNEL_MAPPING:
    case RECORD_KERNEL_SYMBOL:
        kernel_code_add_record(&ingest->kernel, record);
        break;
    case RECORD_WAIT_STACK:
        apply_wait_stack(ingest, record);
        break;
    case RECORD_PROCESS:
        tasks_apply_reading(&ingest->tasks, record);
        break;
    case RECORD_WAKEUP:
        apply_wakeup(ingest, record);
        break;
    case RECORD_SWITCH:
    case RECORD_WAKER_STACK:
    case RECORD_THREAD_FOUND:
    case RECORD_SCHED_TRACEPOINT:
    case RECORD_PAUSE:
    case RECORD_RESUME:
    case RECORD_END:
    case RECORD_DEFERRED_CHAIN:
    case RECORD_CGROUP:
    case RECORD_IGNORED:
        break;
    }
    sched_events_take(&ingest->sched, record, ingest_profile_time(ingest, record->time));
}

void ingest_prefetch(const struct ingest *ingest, struct record *record)
{
    if (record->kind != RECORD_SAMPLE || !record->sample.chain_only ||
        !record->sample.user_chain.count || ingest->options.only_states)
        return;
    const struct tracked_thread *thread = tasks_find(&ingest->tasks, record->pid, record->tid);
    if (thread)
        stack_maker_prefetch(ingest->stacks, thread->process, &record->sample);
}

void ingest_unwind_early(struct ingest *ingest, struct record *const *records, size_t count)
{
    /* With more helpers, the work that remains in order is what limits the rate. */
    enum { LOOKED_AT = 128, MIN_COPIES = 16, MAX_HELPERS = 7 };
    size_t copies = 0;
    for (size_t i = 0; i < MIN(count, (size_t)LOOKED_AT); i++)
        copies += records[i]->kind == RECORD_SAMPLE && records[i]->sample.stack_size;
    if (copies < MIN_COPIES || !ingest->options.arch || ingest->options.only_states)
        return;
    size_t helpers = ingest->early_walks ? 0 : MIN(usable_cpus() - 1, (size_t)MAX_HELPERS);
    if (helpers)
        ingest->early_walks = oom_check(early_walks_new(
            &ingest->jits, stack_maker_lookup(ingest->stacks), ingest->options.arch, helpers));
    if (ingest->early_walks)
        early_walks_run(ingest->early_walks, records, count);
}

bool ingest_poll(struct ingest *ingest, int wait_ms)
{
    flush_throttled(ingest);
    tasks_forget_exited(&ingest->tasks, ingest->now - MIN(ingest->now, exited_thread_kept_ns));
    jit_tracker_poll(&ingest->jits);
    binaries_poll(&ingest->binaries, ingest->now);
    return line_thread_collect(ingest->binaries.lines, ingest->builder, wait_ms);
}

void ingest_end_segment(struct ingest *ingest, uint64_t since, uint64_t time)
{
    flush_throttled(ingest);
    if (ingest->sched.tracker)
        tracker_cut(ingest->sched.tracker, ingest_profile_time(ingest, time));
    vec_each(thread, &ingest->tasks.threads)
        find_labels(ingest, thread, 0);
    jit_tracker_report(&ingest->jits, since);
}

void ingest_carry_over(struct ingest *ingest, enum forgetting scope, struct copier *copier)
{
    if (scope == FORGET_NAMES) {
        stack_maker_forget_names(ingest->stacks);
        vec_each(binary, &ingest->binaries.all)
            binary_forget_names(*binary);
        map_free(&ingest->kernel.location_by_address);
        jit_tracker_forget_names(&ingest->jits, ingest->now);
        ingest->may_have_lost_exits = true; /* A thread may also be sampled long after its exit. */
    }
    stack_maker_forget_stacks(ingest->stacks);
    if (ingest->sched.tracker)
        tracker_carry_stacks(ingest->sched.tracker, copier);
    if (scope == FORGET_STACKS)
        return;
    tasks_begin_segment(&ingest->tasks, copier);
    sched_events_begin_segment(&ingest->sched, copier->from);
    map_free(&ingest->event_by_thread_and_cpu);
}

static void release_unused_views(struct ingest *ingest)
{
    SCOPED(map_free) struct map used = { 0 };
    bool has_all = true;
    vec_each(thread, &ingest->tasks.threads)
        has_all &= map_put(&used, (uintptr_t)thread->process->view, 0);
    vec_each(binary, &ingest->binaries.all)
        has_all &= map_put(&used, (uintptr_t)(*binary)->first.view, 0);
    vec_each(jit, &ingest->jits.all)
        has_all &= map_put(&used, (uintptr_t)(*jit)->process.view, 0);
    vec_each(origins, &ingest_script_files(ingest)->origins)
        vec_each(origin, origins)
            has_all &= map_put(&used, (uintptr_t)origin->view, 0);
    if (has_all)
        host_release_views(ingest->options.host, &used);
}

void ingest_release_unused(struct ingest *ingest, bool keeps_scripts)
{
    if (ingest->may_have_lost_exits)
        tasks_end_vanished(&ingest->tasks, ingest->now);
    ingest->may_have_lost_exits = false;
    if (ingest->kernel.saw_unknown_code &&
        ingest->now - ingest->last_kernel_refresh > kernel_refresh_interval_ns) {
        kernel_code_refresh(&ingest->kernel);
        ingest->last_kernel_refresh = ingest->now;
    }
    if (!keeps_scripts)
        script_files_free(&ingest->jits.context.readers.files);
    binaries_release_idle_dwarf(&ingest->binaries, ingest->now);
    vec_free(&ingest->binaries.closed_views);
    release_unused_views(ingest);
}

size_t ingest_inherited_mappings(const struct ingest *ingest)
{
    return ingest->tasks.inherited_mappings;
}

bool ingest_awaits_exit(const struct ingest *ingest)
{
    return jit_tracker_awaits_exit(&ingest->jits);
}

void ingest_finish(struct ingest *ingest)
{
    jit_tracker_finish(&ingest->jits);
}

struct module_provider ingest_module_provider(struct ingest *ingest)
{
    return (struct module_provider){ ingest->options.host->paths, binaries_module_files,
                                     &ingest->binaries };
}

const struct script_files *ingest_script_files(const struct ingest *ingest)
{
    return &ingest->jits.context.readers.files;
}
