#include "collector/stacks/jit_images.h"

#include "core/base/io.h"
#include "core/base/shortage.h"

#include <limits.h>
#include <stdio.h>

static const int64_t observe_interval_ns = NS_PER_SECOND;
static const int64_t old_map_ns = 60 * NS_PER_SECOND;

void jit_images_begin(struct jit_images *images, struct tasks *tasks, struct code_context *code)
{
    images->tasks = tasks;
    images->context.code = code;
    images->origin = jit_clock_now();
}

void jit_images_free(struct jit_images *images)
{
    vec_each(jit, &images->all)
        jit_code_free(*jit);
    vec_free(&images->all);
    map_free(&images->index_by_pid);
    map_free(&images->birth_by_pid);
    map_free(&images->context.generations_by_address);
}

static struct jit_code *image_of(const struct jit_images *images, uint32_t pid)
{
    uint32_t index = map_get(&images->index_by_pid, pid);
    return index == MAP_ABSENT ? NULL : images->all.items[index];
}

static void observe(struct jit_images *images, struct jit_code *jit, uint32_t tid)
{
    jit->observed_at = (uint64_t)monotonic_ns();
    jit_process_observe(&jit->process, tid, &images->tasks->views);
}

static struct jit_code *add_image(struct jit_images *images, const struct live_thread *thread,
                                  enum runtime runtime)
{
    uint32_t pid = thread->process->pid, birth = map_get(&images->birth_by_pid, pid);
    int64_t born = birth == MAP_ABSENT ? 0 : (int64_t)images->origin.ns + (birth + 1) * NS_PER_MS;
    struct jit_code *jit = jit_code_new(
        &images->context, jit_process_begin(pid, born, tasks_view(images->tasks, thread)));
    if (!jit || !vec_reserve(&images->all, images->all.count + 1) ||
        !map_put(&images->index_by_pid, pid, (uint32_t)images->all.count)) {
        free(jit);
        images->tasks->builder->failed = true;
        return NULL;
    }
    images->all.items[images->all.count++] = jit;
    jit->process.runtime = runtime;
    jit->process.from_file = images->tasks->from_file;
    observe(images, jit, thread->tid);
    return jit;
}

/* Opens it anew each time, since a runtime may replace its map. Once that is deleted, or the
 * process has given up the right to it, the last descriptor serves on. */
static void open_map(struct jit_code *jit)
{
    char path[32];
    snprintf(path, sizeof path, PERF_MAP_PATH, jit->process.inner_pid);
    SCOPED(close_fd) int fd = file_view_open_as_program(jit->process.view, path);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0 || !jit_process_owns(&jit->process, &info))
        return;
    close_fd(&jit->map.fd);
    jit->map.fd = take_fd(&fd);
}

static void open_dump(struct jit_code *jit, const struct mapping_record *mapping)
{
    SCOPED(close_fd) int fd = file_view_open_as_program(jit->process.view, mapping->path);
    struct stat info;
    jit->dump_path = shortage_watch(strdup(mapping->path));
    if (jit->dump_path && fd >= 0 && fstat(fd, &info) == 0 && info.st_ino == mapping->inode)
        jit->dump.fd = take_fd(&fd);
    else
        jit->dump.parser.fault = "it was deleted, replaced or unreadable";
}

static void read_saved_maps(struct jit_images *images, struct jit_code *jit)
{
    const struct code_context *code = images->context.code;
    for (; jit; jit = jit->parent) {
        if (jit->map.fd < 0 && !jit->ended)
            jit->map.fd = origin_open_perf_map(code->origin, code->paths, jit->process.pid);
        jit_file_read_untimed(&jit->map);
        if (!jit->process.runtime)
            jit->process.runtime = runtime_of_code_name(jit_file_first_name(&jit->map));
    }
}

/* A forked process also runs what its ancestors had named by then. */
static void read_files(struct jit_images *images, struct jit_code *jit)
{
    if (jit->process.from_file) {
        read_saved_maps(images, jit);
        return;
    }
    for (uint64_t needed = UINT64_MAX; jit && jit->map.read_time < needed; jit = jit->parent) {
        needed = (uint64_t)jit->process.born;
        if (jit->ended)
            continue;
        open_map(jit);
        jit_file_read(&jit->map, jit->process.born, &images->origin);
        jit_file_read(&jit->dump, jit->process.born, &images->origin);
        if (!jit->process.runtime)
            jit->process.runtime = runtime_of_code_name(jit_file_first_name(&jit->map));
    }
}

void jit_images_note_mapping(struct jit_images *images, const struct live_thread *thread,
                             const struct mapping_record *mapping, bool is_generated)
{
    enum runtime runtime = runtime_of_file(mapping->path);
    bool is_dump = pid_of_jitdump(path_basename(mapping->path));
    struct jit_code *jit = image_of(images, thread->process->pid);
    if (!jit && (runtime || is_dump || is_generated))
        jit = add_image(images, thread, runtime);
    if (!jit)
        return;
    if (!jit->process.runtime)
        jit->process.runtime = runtime;
    if (is_dump && !jit->dump_path && !jit->process.from_file)
        open_dump(jit, mapping);
}

static void report_file(struct builder *builder, const struct jit_file *file, const char *path)
{
    char text[PATH_MAX + 128];
    if (file->used) {
        snprintf(text, sizeof text, FACT_JIT_FILE "%s", path);
        builder_fact_number(builder, text, (int64_t)file->parser.table.pieces.count);
    }
    if (file->parser.fault) {
        snprintf(text, sizeof text, "Names from %s may be missing: %s.", path, file->parser.fault);
        builder_notice(builder, "module", text,
                       "Let the program end by itself, and check that the file's disk has room.");
    }
}

static enum jit_naming naming_of(const struct jit_images *images, const struct jit_code *jit)
{
    bool has_file = false;
    for (const struct jit_code *image = jit; image; image = image->parent) {
        if (image->map.parser.fault || image->dump.parser.fault)
            return JIT_NAMED; /* which has its own notice */
        has_file |= image->map.used || image->dump.used;
    }
    if (!has_file)
        return JIT_NO_FILE;
    if (!jit->dump.used && jit->map.written < (int64_t)images->origin.ns - old_map_ns)
        return JIT_OLD_FILE;
    return jit_code_lacks_names(jit) ? JIT_PARTLY_NAMED : JIT_NAMED;
}

static void report(struct jit_images *images, const struct jit_code *jit)
{
    struct builder *builder = images->tasks->builder;
    enum runtime runtime = jit->process.runtime;
    char text[32];
    if (runtime && !(images->runtimes_seen >> runtime & 1)) {
        images->runtimes_seen |= 1u << runtime;
        snprintf(text, sizeof text, FACT_RUNTIME "%s", runtimes[runtime].name);
        builder_fact_number(builder, text, 1);
    }
    if (jit->places.count || (jit->children && jit->map.read_time)) {
        snprintf(text, sizeof text, PERF_MAP_PATH, jit->process.inner_pid);
        report_file(builder, &jit->map, text);
        report_file(builder, &jit->dump, jit->dump_path ? jit->dump_path : "");
    }
    /* Until it has run for a while, a runtime may not have had anything to name. */
    enum { FEWEST_SAMPLES_TO_JUDGE = 20 };
    if (jit->samples < FEWEST_SAMPLES_TO_JUDGE)
        return;
    if (!jit->process.from_file)
        jit_process_advise(&jit->process, builder, naming_of(images, jit));
    else if (jit->places.count && naming_of(images, jit) == JIT_NO_FILE)
        builder_notice(builder, "jit",
                       "Code that was generated at run time has no names, because its process's "
                       "/tmp/perf-PID.map is not here.",
                       "Have the runtime write that file, and open the recording where it is, or "
                       "put it in tmp/ under --symfs. It must belong to you, root or the "
                       "recording's owner. For a jitdump, run `perf inject --jit` first.");
}

static void end_image(struct jit_images *images, struct jit_code *jit)
{
    if (!jit || jit->ended)
        return;
    bool writer_ended = !jit_process_running(&jit->process);
    if (jit->samples || jit->children)
        read_files(images, jit);
    jit_code_rename(jit);
    jit_file_close(&jit->map, writer_ended);
    jit_file_close(&jit->dump, writer_ended);
    jit->ended = true;
    map_remove(&images->index_by_pid, jit->process.pid);
    report(images, jit);
}

static void inherit(struct jit_images *images, const struct record *fork)
{
    struct jit_code *parent = image_of(images, fork->parent.pid);
    const struct live_thread *child = tasks_find(images->tasks, fork->pid, fork->tid);
    struct jit_code *jit =
        parent && child ? add_image(images, child, parent->process.runtime) : NULL;
    if (!jit)
        return;
    jit->parent = parent;
    parent->children++;
    /* What /proc says may already be of a program that it has gone on to run. */
    jit->process.options = parent->process.options;
}

void jit_images_note_task(struct jit_images *images, const struct record *record)
{
    bool is_fork = record->kind == RECORD_FORK && record->pid != record->parent.pid;
    if (record->kind == RECORD_EXIT && record->pid == record->tid)
        map_remove(&images->birth_by_pid, record->pid);
    if (!is_fork && !(record->kind == RECORD_NAME && record->name.by_exec))
        return;
    end_image(images, image_of(images, record->pid));
    uint64_t birth = (record->time - MIN(record->time, images->origin.ns)) / NS_PER_MS;
    if (birth < MAP_ABSENT)
        images->tasks->builder->failed |=
            !map_put(&images->birth_by_pid, record->pid, (uint32_t)birth);
    if (is_fork && !record->parent.long_ago)
        inherit(images, record);
}

struct jit_code *jit_images_note_sample(struct jit_images *images, const struct record *record)
{
    struct jit_code *jit = image_of(images, record->pid);
    if (!jit)
        return NULL;
    jit->now = record->time;
    jit->samples++;
    jit->rules.tid = record->tid;
    if (record->time > jit->observed_at + observe_interval_ns)
        observe(images, jit, record->tid);
    if (record->time > MAX(jit->map.read_time, jit->dump.read_time))
        read_files(images, jit);
    return jit;
}

static void drop_unused(struct jit_images *images)
{
    size_t kept = 0;
    vec_each(each, &images->all) {
        struct jit_code *jit = *each;
        if (jit->ended && !jit->children) {
            if (jit->parent)
                jit->parent->children--;
            jit_code_free(jit);
            continue;
        }
        if (!jit->ended)
            images->tasks->builder->failed |=
                !map_put(&images->index_by_pid, jit->process.pid, (uint32_t)kept);
        images->all.items[kept++] = jit;
    }
    images->all.count = kept;
}

void jit_images_tend(struct jit_images *images)
{
    vec_each(each, &images->all) {
        struct jit_code *jit = *each;
        if (!tasks_find_process(images->tasks, jit->process.pid)) {
            end_image(images, jit);
        } else if (jit->places.count && !jit->ended) {
            jit_code_check_places(jit);
            read_files(images, jit);
            jit_code_rename(jit);
        }
    }
    drop_unused(images);
}

bool jit_images_await_exit(const struct jit_images *images)
{
    vec_each(jit, &images->all)
        if (!(*jit)->ended && (*jit)->process.runtime == RUNTIME_JAVA &&
            (*jit)->process.options & OPTION_MAP_AT_EXIT && jit_process_running(&(*jit)->process))
            return true;
    return false;
}

void jit_images_finish(struct jit_images *images)
{
    vec_each(jit, &images->all)
        end_image(images, *jit);
}
