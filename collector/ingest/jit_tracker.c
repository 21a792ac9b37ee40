#include "collector/ingest/jit_tracker.h"

#include "collector/runtimes/jit/code_files.h"
#include "core/base/io.h"

static const int64_t refresh_interval_ns = NS_PER_SECOND;

void jit_tracker_init(struct jit_tracker *tracker, struct tasks *tasks, struct code_context *code,
                      const struct arch *arch, struct chain_sink chains)
{
    tracker->tasks = tasks;
    struct jit_context *context = &tracker->context;
    context->builder = context->readers.builder = code->builder;
    context->rules = context->readers.rules = &code->rules;
    context->start = jit_clock_now();
    context->readers.arch = arch;
    context->readers.clock = monotonic_ns;
    context->readers.chains = chains;
}

void jit_tracker_free(struct jit_tracker *tracker)
{
    vec_each(jit, &tracker->all)
        jit_code_free(*jit);
    vec_free(&tracker->all);
    map_free(&tracker->index_by_pid);
    map_free(&tracker->birth_by_pid);
    map_free(&tracker->context.generation_by_address);
    script_files_free(&tracker->context.readers.files);
}

static struct jit_code *find(const struct jit_tracker *tracker, uint32_t pid)
{
    uint32_t index = map_get(&tracker->index_by_pid, pid);
    return index == MAP_ABSENT ? NULL : tracker->all.items[index];
}

bool jit_tracker_follows(const struct jit_tracker *tracker, uint32_t pid)
{
    return find(tracker, pid) != NULL;
}

static void refresh(struct jit_code *jit)
{
    jit->refreshed_at = (uint64_t)monotonic_ns();
    runtime_process_refresh(&jit->process);
}

static void try_to_attach(struct jit_tracker *tracker, struct jit_code *jit, uint64_t time)
{
    attachment_try(&jit->attachment, &tracker->context.readers, &jit->process, time);
}

static struct jit_code *add(struct jit_tracker *tracker, const struct tracked_thread *thread,
                            const struct runtime *runtime)
{
    uint32_t pid = thread->process->pid, birth = map_get(&tracker->birth_by_pid, pid);
    int64_t start = (int64_t)tracker->context.start.ns;
    int64_t born = birth == MAP_ABSENT ? 0 : start + (birth + 1) * NS_PER_MS;
    struct jit_code *jit = jit_code_new(
        &tracker->context, runtime_process_init(tracker->tasks->host, pid, thread->tid, born,
                                                tasks_view(tracker->tasks, thread)));
    if (!jit || !vec_reserve(&tracker->all, tracker->all.count + 1) ||
        !map_put(&tracker->index_by_pid, pid, (uint32_t)tracker->all.count)) {
        free(jit);
        tracker->context.builder->failed = true;
        return NULL;
    }
    tracker->all.items[tracker->all.count++] = jit;
    runtime_process_detect(&jit->process, runtime);
    refresh(jit);
    return jit;
}

static void end(struct jit_tracker *tracker, struct jit_code *jit)
{
    if (!jit || jit->ended)
        return;
    jit_code_end(jit);
    map_remove(&tracker->index_by_pid, jit->process.pid);
}

void jit_tracker_note_mapping(struct jit_tracker *tracker, const struct tracked_thread *thread,
                              const struct record *record, bool is_jit_code)
{
    const struct mapping_record *mapping = &record->mapping;
    const struct runtime *runtime = runtime_of_file(mapping->path);
    bool is_announcement = is_jit_announcement(mapping->path);
    struct jit_code *jit = find(tracker, thread->process->pid);
    if (!jit && (runtime != &unknown_runtime || is_announcement || is_jit_code))
        jit = add(tracker, thread, runtime);
    if (!jit)
        return;
    runtime_process_detect(&jit->process, runtime);
    if (is_announcement)
        jit_code_open_announced(jit, mapping);
    if (runtime != &unknown_runtime)
        try_to_attach(tracker, jit, record->time);
}

static void inherit(struct jit_tracker *tracker, const struct record *fork)
{
    struct jit_code *parent = find(tracker, fork->parent.pid);
    const struct tracked_thread *child = tasks_find(tracker->tasks, fork->pid, fork->tid);
    struct jit_code *jit = parent && child ? add(tracker, child, parent->process.runtime) : NULL;
    if (!jit)
        return;
    jit->parent = parent;
    parent->children++;
    /* /proc may already describe a program that the child has gone on to run. */
    jit->process.options = parent->process.options;
    jit->process.options_known = parent->process.options_known;
    attachment_inherit(&jit->attachment, &tracker->context.readers, &jit->process,
                       &parent->attachment, fork->time);
}

void jit_tracker_note_task(struct jit_tracker *tracker, const struct record *record)
{
    bool is_fork = record->kind == RECORD_FORK && record->pid != record->parent.pid;
    bool is_exec = record->kind == RECORD_NAME && record->name.by_exec;
    if (record->kind == RECORD_EXIT && record->pid == record->tid)
        map_remove(&tracker->birth_by_pid, record->pid);
    if (!is_fork && !is_exec)
        return;
    end(tracker, find(tracker, record->pid));
    uint64_t birth = (record->time - MIN(record->time, tracker->context.start.ns)) / NS_PER_MS;
    if (birth < MAP_ABSENT && !map_put(&tracker->birth_by_pid, record->pid, (uint32_t)birth))
        tracker->context.builder->failed = true;
    if (is_fork && !record->parent.is_synthesized)
        inherit(tracker, record);
}

struct jit_code *jit_tracker_note_sample(struct jit_tracker *tracker, const struct record *record)
{
    struct jit_code *jit = find(tracker, record->pid);
    if (!jit)
        return NULL;
    jit->now = record->time;
    jit->samples++;
    jit->process.tid = record->tid;
    if (record->time > jit->refreshed_at + refresh_interval_ns)
        refresh(jit);
    if (record->time > MAX(jit->map.read_time, jit->dump.read_time))
        jit_code_read_files(jit);
    try_to_attach(tracker, jit, record->time);
    attachment_begin_sample(&jit->attachment, &record->sample, record->time,
                            (uint64_t)monotonic_ns());
    return jit;
}

static void drop_unused(struct jit_tracker *tracker)
{
    size_t kept = 0;
    vec_each(each, &tracker->all) {
        struct jit_code *jit = *each;
        if (jit->ended && !jit->children) {
            if (jit->parent)
                jit->parent->children--;
            jit_code_free(jit);
            continue;
        }
        if (!jit->ended && !map_put(&tracker->index_by_pid, jit->process.pid, (uint32_t)kept))
            tracker->context.builder->failed = true;
        tracker->all.items[kept++] = jit;
    }
    tracker->all.count = kept;
}

void jit_tracker_poll(struct jit_tracker *tracker)
{
    vec_each(each, &tracker->all) {
        struct jit_code *jit = *each;
        if (!tasks_find_process(tracker->tasks, jit->process.pid)) {
            end(tracker, jit);
        } else if (jit->addresses.count && !jit->ended) {
            jit_code_check_fingerprints(jit);
            jit_code_read_files(jit);
            jit_code_rename(jit);
        }
    }
    drop_unused(tracker);
}

bool jit_tracker_awaits_exit(const struct jit_tracker *tracker)
{
    vec_each(jit, &tracker->all) {
        const struct runtime_process *process = &(*jit)->process;
        if (!(*jit)->ended && process->runtime->writes_names_at_exit &&
            process->runtime->writes_names_at_exit(process) && runtime_process_is_running(process))
            return true;
    }
    return false;
}

void jit_tracker_report(struct jit_tracker *tracker, uint64_t since)
{
    vec_each(jit, &tracker->all)
        if (!(*jit)->ended && (*jit)->now > since)
            jit_code_report(*jit);
}

void jit_tracker_forget_names(struct jit_tracker *tracker, uint64_t now)
{
    map_free(&tracker->context.generation_by_address);
    script_files_free(&tracker->context.readers.files);
    vec_each(each, &tracker->all) {
        struct jit_code *jit = *each;
        bool was_attached = jit->attachment.reader;
        vec_free(&jit->addresses);
        map_free(&jit->newest_by_address);
        attachment_restart(&jit->attachment);
        if (was_attached)
            try_to_attach(tracker, jit, now);
    }
}

void jit_tracker_finish(struct jit_tracker *tracker)
{
    vec_each(jit, &tracker->all)
        end(tracker, *jit);
}
