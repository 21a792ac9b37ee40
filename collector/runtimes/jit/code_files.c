#include "collector/runtimes/jit/code_files.h"

#include "collector/runtimes/jit/jitdump.h"
#include "collector/runtimes/jit/perf_map.h"
#include "core/base/io.h"
#include "core/base/oom.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

static const int64_t old_map_ns = 60 * NS_PER_SECOND;

bool is_jit_announcement(const char *path)
{
    return is_jitdump_path(path);
}

void jit_code_open_announced(struct jit_code *jit, const struct mapping_record *mapping)
{
    if (jit->dump_path)
        return;
    SCOPED(close_fd) int fd = host_open_file(jit->process.host, jit->process.view, mapping->path);
    if (fd < 0 && errno == ENOTSUP)
        return;
    struct stat info;
    jit->dump_path = oom_check(strdup(mapping->path));
    if (jit->dump_path && fd >= 0 && fstat(fd, &info) == 0 && info.st_ino == mapping->inode)
        jit->dump.fd = take_fd(&fd);
    else
        jit->dump.parser.fault = "it was deleted, replaced or unreadable";
}

/* A runtime may replace its map, so it is opened each time. Once it is deleted, or the process has
 * dropped the right to read it, the last descriptor stays in use. Returns whether it is timed. */
static bool reopen_map(struct jit_code *jit)
{
    const struct runtime_process *process = &jit->process;
    char path[32];
    snprintf(path, sizeof path, PERF_MAP_PATH, process->inner_pid);
    struct perf_map_file map =
        host_open_perf_map(process->host, process->view, path, process->first_uid);
    if (map.fd >= 0) {
        close_fd(&jit->map.fd);
        jit->map.fd = map.fd;
    }
    return map.is_timed;
}

/* For a runtime whose program has an unusual name. */
static void detect_by_names(struct jit_code *jit)
{
    if (jit->process.runtime != &unknown_runtime)
        return;
    runtime_process_detect(&jit->process, runtime_of_jit_name(jit_file_first_name(&jit->map)));
    runtime_process_detect(&jit->process, runtime_of_jit_name(jit_file_first_name(&jit->dump)));
}

/* A forked process also runs the code that its ancestors had named before the fork. */
void jit_code_read_files(struct jit_code *jit)
{
    for (uint64_t needed = UINT64_MAX; jit && jit->map.read_time < needed; jit = jit->parent) {
        needed = (uint64_t)jit->process.born;
        if (jit->ended)
            continue;
        if (reopen_map(jit)) {
            jit_file_read(&jit->map, jit->process.born, &jit->context->start);
            jit_file_read(&jit->dump, jit->process.born, &jit->context->start);
        } else {
            jit_file_read_untimed(&jit->map);
            needed = UINT64_MAX;
        }
        detect_by_names(jit);
    }
}

static void report_file(struct builder *builder, const struct jit_file *file, const char *path)
{
    char text[PATH_MAX + 128];
    if (file->used) {
        snprintf(text, sizeof text, FACT_JIT_FILE "%s", path);
        builder_fact_number(builder, text, (int64_t)file->parser.table.symbols.count);
    }
    if (file->parser.fault) {
        snprintf(text, sizeof text, "Names from %s may be missing: %s.", path, file->parser.fault);
        builder_notice(
            builder, "module", text,
            "Let the program end by itself, and check that the file's disk has free space.");
    }
}

/* A few gaps are normal: a JVM's map lacks the code that it has freed and not yet overwritten. */
static bool lacks_many_names(const struct jit_code *jit)
{
    enum { TOLERATED_ONE_IN = 4 };
    size_t unnamed = 0;
    vec_each(entry, &jit->addresses)
        unnamed += !entry->symbol_id && !entry->replaced_at;
    return unnamed * TOLERATED_ONE_IN > jit->addresses.count;
}

static enum jit_coverage coverage_of(const struct jit_code *jit)
{
    bool has_file = false;
    for (const struct jit_code *each = jit; each; each = each->parent) {
        if (each->map.parser.fault || each->dump.parser.fault)
            return JIT_NAMED; /* The damaged file has its own notice. */
        has_file |= each->map.used || each->dump.used;
    }
    if (!has_file)
        return JIT_NO_FILE;
    if (!jit->dump.used && jit->map.written < (int64_t)jit->context->start.ns - old_map_ns)
        return JIT_OLD_FILE;
    return lacks_many_names(jit) ? JIT_PARTLY_NAMED : JIT_NAMED;
}

void jit_code_report(struct jit_code *jit)
{
    struct builder *builder = jit->context->builder;
    const struct runtime *runtime = jit->process.runtime;
    char text[64];
    snprintf(text, sizeof text, FACT_RUNTIME "%s", runtime->info->name);
    if (runtime != &unknown_runtime && !profile_fact(builder->profile, text))
        builder_fact_number(builder, text, 1);
    if (jit->addresses.count || (jit->children && jit->map.read_time)) {
        snprintf(text, sizeof text, PERF_MAP_PATH, jit->process.inner_pid);
        report_file(builder, &jit->map, text);
        report_file(builder, &jit->dump, jit->dump_path ? jit->dump_path : "");
    }
    /* Until it has run for a while, a runtime may have had nothing to name. */
    enum { MIN_SAMPLES_FOR_ADVICE = 20 };
    if (jit->samples < MIN_SAMPLES_FOR_ADVICE || attachment_report(&jit->attachment))
        return;
    const char *map_advice = jit->process.host->ops->perf_map_advice;
    if (!map_advice && runtime->advise)
        runtime->advise(&jit->process, coverage_of(jit), builder);
    else if (map_advice && jit->addresses.count && coverage_of(jit) == JIT_NO_FILE)
        builder_notice(builder, "jit",
                       "JIT code has no names, because its process's "
                       "/tmp/perf-PID.map is not here.",
                       map_advice);
}

void jit_code_end(struct jit_code *jit)
{
    bool writer_ended = !runtime_process_is_running(&jit->process);
    if (jit->samples || jit->children)
        jit_code_read_files(jit);
    jit_code_rename(jit);
    jit_file_close(&jit->map, writer_ended);
    jit_file_close(&jit->dump, writer_ended);
    jit->ended = true;
    jit_code_report(jit);
    attachment_end(&jit->attachment, &jit->context->readers);
}
