/* Allocations, from the library that --heap preloads. Its messages bypass the backlog: the shared
 * memory is their queue, and the ingest thread takes them in between the other records. */
#include "collector/sources/heap/heap_notices.h"
#include "collector/sources/heap/live_heap.h"
#include "collector/sources/heap/message_reader.h"
#include "collector/sources/source.h"
#include "core/base/io.h"
#include "core/profile/heap.h"

#include <math.h>
#include <string.h>

/* A process between execs. */
struct heap_process {
    uint32_t pid;
    size_t threads;
    bool is_executed; /* and not just forked, so `signs` are its own */
    struct program_signs signs;
    uint64_t image;
    bool has_layout;
    struct chain_layout layout;
    struct live_heap heap;
};

struct heap_source {
    struct recording *recording;
    struct heap_setup *setup;
    struct message_reader reader;
    VEC(struct heap_process) processes;
    struct map process_by_pid, pid_by_tid;
    uint32_t bytes_event, count_event;
    int64_t live_bytes, mapped_bytes; /* of the running processes */
    struct heap_gaps gaps;
    _Atomic uint64_t stop_time;
};

static bool heap_open(void **state, struct recording *recording, struct error *err)
{
    struct heap_setup *setup = recording->request->heap;
    struct heap_source *source = setup ? calloc(1, sizeof *source) : NULL;
    if (!source)
        return !setup || error_no_memory(err);
    source->recording = recording;
    source->setup = setup;
    source->reader = (struct message_reader){ setup->area, setup->chunk_count };
    source->stop_time = UINT64_MAX;
    *state = source;
    return true;
}

static void heap_describe(void *state)
{
    struct heap_source *source = state;
    struct recording *recording = source->recording;
    source->bytes_event = heap_events_add(recording->builder, source->setup->rate);
    source->count_event = source->bytes_event + 1;
    ingest_hide_library(recording->ingest, buffer_text(&source->setup->library),
                        HEAP_OWN_WORK_PREFIX);
}

static void heap_set_paused(void *state, bool paused)
{
    struct heap_source *source = state;
    source->setup->area->state = paused ? HEAP_PAUSED : HEAP_SAMPLING;
}

static bool heap_start(void *state, struct error *err)
{
    (void)err;
    struct heap_source *source = state;
    heap_set_paused(source, source->recording->request->starts_paused);
    return true;
}

static struct heap_process *find_process(const struct heap_source *source, uint32_t pid)
{
    uint32_t index = map_get(&source->process_by_pid, pid);
    return index == MAP_ABSENT ? NULL : &source->processes.items[index];
}

static void judge_program(struct heap_source *source, const struct heap_process *process)
{
    struct recording *recording = source->recording;
    if (process->is_executed)
        heap_gaps_note_program(
            &source->gaps, &process->signs,
            ingest_file_at(recording->ingest, process->pid, process->signs.first_code),
            recording->builder);
    source->setup->totals.never_freed += process->heap.level.bytes;
}

static void end_process(struct heap_source *source, uint32_t pid, uint64_t time)
{
    struct heap_process *process = find_process(source, pid);
    if (!process)
        return;
    judge_program(source, process);
    source->live_bytes -= process->heap.level.bytes;
    source->mapped_bytes -= process->heap.mapped_bytes;
    live_heap_end(&process->heap, ingest_profile_time(source->recording->ingest, time));
    live_heap_release(&process->heap);
    *process = source->processes.items[--source->processes.count];
    source->recording->builder->failed |= !map_put(&source->process_by_pid, process->pid,
                                                   (uint32_t)(process - source->processes.items));
    map_remove(&source->process_by_pid, pid);
}

/* A second event on a task reports its birth and its exit again. */
static void begin_thread(struct heap_source *source, uint32_t pid, uint32_t tid)
{
    struct heap_process *process = find_process(source, pid);
    if (!process || map_get(&source->pid_by_tid, tid) == pid)
        return;
    process->threads++;
    source->recording->builder->failed |= !map_put(&source->pid_by_tid, tid, pid);
}

static void end_thread(struct heap_source *source, const struct record *exit)
{
    struct heap_process *process = find_process(source, exit->pid);
    message_reader_end_thread(&source->reader, exit->tid);
    if (!process || map_get(&source->pid_by_tid, exit->tid) != exit->pid)
        return;
    map_remove(&source->pid_by_tid, exit->tid);
    if (--process->threads == 0)
        end_process(source, exit->pid, exit->time);
}

/* A thread that calls exec takes the leader's ID, and its own gets no exit record. */
static void end_renumbered_thread(struct heap_source *source, uint32_t pid)
{
    if (!find_process(source, pid) || map_get(&source->pid_by_tid, pid) == pid)
        return;
    for (size_t i = 0; i < source->pid_by_tid.capacity; i++) {
        struct map_slot slot = source->pid_by_tid.slots[i];
        if (slot.value_plus_one == pid + 1) {
            message_reader_end_thread(&source->reader, (uint32_t)slot.key);
            map_remove(&source->pid_by_tid, slot.key);
            return;
        }
    }
}

static struct heap_process *begin_process(struct heap_source *source, const struct record *record)
{
    struct builder *builder = source->recording->builder;
    end_renumbered_thread(source, record->pid);
    end_process(source, record->pid, record->time);
    message_reader_end_thread(&source->reader, record->tid);
    map_remove(&source->pid_by_tid, record->tid);
    size_t index = source->processes.count;
    if (!vec_reserve(&source->processes, index + 1) ||
        !map_put(&source->process_by_pid, record->pid, (uint32_t)index)) {
        builder->failed = true;
        return NULL;
    }
    struct heap_process *process = &source->processes.items[source->processes.count++];
    *process = (struct heap_process){ .pid = record->pid, .heap = { builder } };
    begin_thread(source, record->pid, record->tid);
    return process;
}

static void note_code(struct heap_source *source, const struct record *record)
{
    struct heap_process *process = find_process(source, record->pid);
    if (!process)
        return;
    struct program_signs *signs = &process->signs;
    const char *path = record->mapping.path;
    signs->has_library |= strcmp(path, buffer_text(&source->setup->library)) == 0;
    if (!signs->first_code && path[0] == '/')
        signs->first_code = record->mapping.start;
    if (!signs->runtime)
        signs->runtime = runtime_info_of_module(path_basename(path));
}

/* With -a, the task records are also of programs that were not started with the library. */
static bool is_in_command(const struct heap_source *source, uint32_t pid)
{
    return find_process(source, pid) || pid == source->setup->command_pid;
}

static void follow_tasks(struct heap_source *source, const struct record *record)
{
    if (record->kind == RECORD_NAME && record->name.by_exec && is_in_command(source, record->pid)) {
        struct heap_process *process = begin_process(source, record);
        if (process) {
            process->is_executed = true;
            memcpy(process->signs.name, record->name.text, TASK_NAME_SIZE);
        }
    } else if (record->kind == RECORD_FORK && record->pid == record->parent.pid) {
        begin_thread(source, record->pid, record->tid);
    } else if (record->kind == RECORD_FORK && is_in_command(source, record->parent.pid)) {
        begin_process(source, record);
    } else if (record->kind == RECORD_EXIT) {
        end_thread(source, record);
    } else if (record->kind == RECORD_MAPPING) {
        note_code(source, record);
    }
}

/* The layout and the image arrive in either order. Forked children share the slot. */
static void publish_layout(struct heap_source *source, const struct heap_process *process)
{
    if (!process->image || !process->has_layout)
        return;
    struct heap_layout_slot *slot = heap_layout_slot(source->setup->area, process->image);
    slot->image = 0;
    slot->layout = process->layout;
    slot->image = process->image;
}

static void heap_follow_chains(void *state, uint32_t pid, const struct chain_layout *layout)
{
    struct heap_process *process = find_process(state, pid);
    if (!process || !layout)
        return;
    process->layout = *layout;
    process->has_layout = true;
    publish_layout(state, process);
}

static bool locate(struct heap_source *source, const struct heap_event *event,
                   struct sample *sample)
{
    const struct heap_allocation *allocation = &event->allocation;
    struct record record = { .kind = RECORD_SAMPLE,
                             .pid = event->pid,
                             .tid = event->tid,
                             .cpu = allocation->cpu,
                             .time = event->time };
    record.sample = (struct sample_record){
        .is_allocation = true,
        .register_abi = PERF_SAMPLE_REGS_ABI_64,
        .register_mask = HEAP_REGISTER_MASK,
        .registers = allocation->registers,
        .stack = event->stack,
        .stack_size = event->stack_size,
    };
    if (allocation->flags & HEAP_HAS_CHAIN)
        record.sample.interpreter = (struct frame_chain){
            .frames = event->frames,
            .count = allocation->frame_count,
            .origin = CHAIN_AT_SAMPLE,
            .is_cut = allocation->flags & HEAP_CHAIN_IS_CUT,
            .thread = allocation->chain_thread,
            .holder = allocation->chain_holder,
        };
    return ingest_locate_allocation(source->recording->ingest, &record, sample);
}

/* A sample stands for the allocations that were passed over. The count is rounded at random, so
 * that its sums have no bias. */
static void weigh(const struct heap_event *event, uint64_t rate, int64_t *bytes, int64_t *count)
{
    uint64_t size = event->allocation.size;
    bool is_certain = event->kind == HEAP_MAP || heap_is_always_sampled(size, rate);
    double each = is_certain ? 1 : -1 / expm1(-(double)(size + 1) / (double)rate);
    *bytes = is_certain ? (int64_t)size : llround(each * (double)size);
    *count = (int64_t)(each + (double)(hash_mix(event->time, size) >> 32) * 0x1p-32);
}

static bool unmap(struct heap_source *source, struct heap_process *process,
                  struct heap_release release)
{
    return live_heap_unmap(&process->heap, release.address, release.size,
                           ingest_profile_time(source->recording->ingest, release.time));
}

static void take_allocation(struct heap_source *source, struct heap_process *process,
                            const struct heap_event *event)
{
    static const uint64_t max_size = UINT64_C(1) << 48;
    const struct heap_allocation *allocation = &event->allocation;
    struct builder *builder = source->recording->builder;
    struct heap_totals *totals = &source->setup->totals;
    /* What mremap moves may be a file's, or inherited. */
    if (allocation->moved.size && !unmap(source, process, allocation->moved))
        return;
    struct sample sample;
    int64_t count;
    if (allocation->size > max_size || allocation->address > INT64_MAX ||
        totals->allocated > INT64_MAX / 2 || !locate(source, event, &sample)) {
        source->gaps.of_strangers++;
        return;
    }
    weigh(event, source->setup->rate, &sample.weight, &count);
    struct live_block block = { allocation->address, sample.weight, sample.time, sample.thread };
    if (event->kind == HEAP_MAP)
        live_heap_map(&process->heap, block);
    else
        live_heap_allocate(&process->heap, block);
    builder_sample(builder, source->bytes_event, &sample);
    totals->allocated += sample.weight;
    totals->allocations += sample.weight = count;
    totals->samples++;
    builder_sample(builder, source->count_event, &sample);
}

static void take_event(struct heap_source *source, struct heap_process *process,
                       const struct heap_event *event)
{
    struct heap_totals *totals = &source->setup->totals;
    source->live_bytes -= process->heap.level.bytes;
    source->mapped_bytes -= process->heap.mapped_bytes;
    if (event->kind == HEAP_START) {
        totals->was_seen = process->signs.has_started = true;
        process->signs.sees_malloc = event->start.sees_malloc;
        process->image = event->start.image;
        publish_layout(source, process);
    } else if (event->kind == HEAP_FREE) {
        live_heap_free(&process->heap, event->release.address,
                       ingest_profile_time(source->recording->ingest, event->release.time));
    } else if (event->kind == HEAP_UNMAP) {
        unmap(source, process, event->release);
    } else {
        take_allocation(source, process, event);
    }
    source->live_bytes += process->heap.level.bytes;
    source->mapped_bytes += process->heap.mapped_bytes;
    if (source->live_bytes > totals->peak) {
        totals->peak = source->live_bytes;
        source->gaps.mapped_at_peak = source->mapped_bytes;
    }
}

static void take_events(struct heap_source *source, uint64_t until)
{
    struct builder *builder = source->recording->builder;
    struct heap_event event;
    until = MIN(until, source->stop_time);
    source->setup->area->read_at = (uint64_t)monotonic_ns();
    while (!builder->failed && message_reader_next(&source->reader, until, &event)) {
        struct heap_process *process = find_process(source, event.pid);
        if (process)
            take_event(source, process, &event);
        else
            source->gaps.of_strangers += event.kind == HEAP_ALLOCATE || event.kind == HEAP_MAP;
    }
    builder->failed |= source->reader.lacks_memory;
}

static void heap_before_record(void *state, const struct record *record)
{
    take_events(state, record->time);
    follow_tasks(state, record);
}

static void heap_after_batch(void *state)
{
    struct heap_source *source = state;
    take_events(source, backlog_taken_until(source->recording->backlog));
    vec_each(process, &source->processes)
        live_heap_flush(&process->heap);
}

static void heap_stop(void *state)
{
    struct heap_source *source = state;
    source->stop_time = (uint64_t)monotonic_ns();
    source->setup->area->state = HEAP_STOPPED;
}

static void heap_add_facts(void *state)
{
    struct heap_source *source = state;
    const struct heap_area *area = source->setup->area;
    struct builder *builder = source->recording->builder;
    vec_each(process, &source->processes)
        judge_program(source, process);
    source->gaps.dropped_allocations = area->dropped_allocations;
    source->gaps.dropped_frees = area->dropped_frees + source->reader.malformed;
    builder_fact_number(builder, FACT_HEAP_OWN_NS, ingest_hidden_time(source->recording->ingest));
    heap_gaps_add_notices(&source->gaps, source->setup, builder);
}

static void heap_close(void *state)
{
    struct heap_source *source = state;
    vec_each(process, &source->processes)
        live_heap_release(&process->heap);
    vec_free(&source->processes);
    map_free(&source->process_by_pid);
    map_free(&source->pid_by_tid);
    message_reader_free(&source->reader);
    free(source);
}

const struct source_type heap_source = {
    .open = heap_open,
    .describe = heap_describe,
    .start = heap_start,
    .set_paused = heap_set_paused,
    .follow_chains = heap_follow_chains,
    .before_record = heap_before_record,
    .after_batch = heap_after_batch,
    .stop = heap_stop,
    .add_facts = heap_add_facts,
    .close = heap_close,
};
