#include "collector/tasks/process_history.h"

#include "core/base/oom.h"
#include "core/commands/command_line.h"
#include "core/profile/masking.h"

#include <stdio.h>
#include <string.h>

/* The kernel may report an exit just before BPF sees it. */
static const uint64_t max_exit_lag_ns = 100 * NS_PER_MS;

int64_t history_time(const struct history_log *log, uint64_t time)
{
    return (int64_t)MIN(time - MIN(time, log->time_origin), (uint64_t)INT64_MAX);
}

static void add_fact(struct history_log *log, process_id row, uint64_t time,
                     struct process_fact fact)
{
    fact.process = row;
    fact.time = history_time(log, time);
    if (row)
        builder_row(log->builder, TABLE_PROCESS_FACTS, &fact);
}

static void write_origin(struct history_log *log, const struct process_history *h)
{
    if (h->origin)
        add_fact(log, h->row, h->origin_time,
                 (struct process_fact){ .kind = h->origin,
                                        .parent = h->parent,
                                        .number = log->only_sampled ? (int64_t)h->forked_at : 0 });
}

static void finish_masking(struct process_history *h)
{
    if (!h->unmasked_size)
        return;
    SCOPED(free_pointer) char *raw = h->command;
    h->command = oom_check(masked_command_line((struct raw_arguments){ raw, h->unmasked_size }));
    h->unmasked_size = 0;
}

static void write_command(struct history_log *log, struct process_history *h, uint64_t time)
{
    if (h->row)
        finish_masking(h);
    if (h->row && h->command)
        add_fact(log, h->row, time,
                 (struct process_fact){ .kind = h->command_kind,
                                        .text = builder_string(log->builder, h->command) });
}

static void write_ending(struct history_log *log, const struct process_history *h)
{
    if (h->ending)
        add_fact(log, h->row, h->end_time, (struct process_fact){ .kind = h->ending });
}

/* The idle task has pid 0, and a task that has been reaped has -1. */
static bool is_real(const struct process_history *h)
{
    return h->pid && h->pid <= INT32_MAX;
}

void process_history_ask_for_reading(struct history_log *log, struct process_history *h)
{
    if (log->only_sampled && h->row)
        h->request = ++log->changes;
}

process_id process_history_row(struct history_log *log, struct process_history *h)
{
    if (h->row)
        return h->row;
    if (!h->name[0])
        snprintf(h->name, sizeof h->name, ":%d", (int)h->pid);
    h->row = builder_process(log->builder,
                             (struct process){ h->pid, masked_task_name(log->builder, h->name) });
    if (!is_real(h))
        return h->row;
    write_origin(log, h);
    if (h->by_exec && !h->is_from_earlier_segment)
        add_fact(log, h->row, h->since, (struct process_fact){ .kind = PROCESS_EXECUTED });
    write_command(log, h, h->since);
    if (h->is_from_earlier_segment && h->command && h->command_kind == PROCESS_TITLE)
        h->carried_title = (uint32_t)log->builder->profile->process_facts.count;
    write_ending(log, h);
    process_history_ask_for_reading(log, h);
    return h->row;
}

/* Returns 0 for a process that may be outside the target. */
static process_id row_if_allowed(struct history_log *log, struct process_history *h)
{
    return h->row || log->only_sampled || !is_real(h) ? h->row : process_history_row(log, h);
}

struct process_history process_history_new(struct history_log *log, uint32_t pid)
{
    log->changes++;
    return (struct process_history){ .pid = pid, .origin = PROCESS_FOUND, .earlier_peak = -1 };
}

void process_history_begin_segment(struct history_log *log, struct process_history *h)
{
    h->row = h->previous_row = h->parent = h->carried_title = 0;
    h->is_from_earlier_segment = true;
    h->origin = PROCESS_FOUND;
    h->origin_time = 0;
    h->rss = h->known_peak = 0;
    log->changes++;
}

void process_history_free(struct process_history *h)
{
    free(h->command);
    h->command = NULL;
}

static char *copy_bytes(const char *bytes, size_t size)
{
    char *copy = oom_check(calloc(1, size + 1));
    return copy ? memcpy(copy, bytes, size) : NULL;
}

void process_history_fork(struct history_log *log, struct process_history *child,
                          struct process_history *parent, uint64_t time)
{
    child->parent = parent && is_real(parent) ? row_if_allowed(log, parent) : 0;
    if (!time)
        return;
    child->origin = PROCESS_FORKED;
    child->since = child->forked_at = child->origin_time = time;
    child->earlier_peak = 0;
    if (!parent || !parent->command)
        return;
    size_t size = parent->unmasked_size ? parent->unmasked_size : strlen(parent->command);
    child->command = copy_bytes(parent->command, size);
    child->unmasked_size = child->command ? parent->unmasked_size : 0;
    child->command_kind = PROCESS_INHERITED_COMMAND;
    child->program_hash = parent->program_hash;
}

static void set_rss(struct history_log *log, struct process_history *h, uint64_t time, int64_t rss)
{
    if (h->row && rss != h->rss)
        builder_row(log->builder, TABLE_GAUGES,
                    &(struct gauge){ .time = history_time(log, time),
                                     .value = rss,
                                     .process = h->row,
                                     .kind = GAUGE_RSS });
    h->rss = rss;
    h->known_peak = MAX(h->known_peak, rss);
}

/* A reading may yet supply it. */
static bool lacks_parent(const struct process_history *h)
{
    return h->origin == PROCESS_FOUND && !h->parent;
}

void process_history_exec(struct history_log *log, struct process_history *image,
                          struct process_history *before, uint64_t time)
{
    image->by_exec = true;
    image->since = time;
    image->origin = 0;
    if (!before || before->ending == PROCESS_EXITED)
        return;
    image->forked_at = before->forked_at;
    if (before->by_exec) { /* as in `env NAME=VALUE program` */
        image->previous_row = row_if_allowed(log, before);
        image->earlier_peak = before->earlier_peak;
    }
    set_rss(log, before, time, 0);
    if (!before->row || lacks_parent(before)) {
        image->origin = before->origin;
        image->origin_time = before->origin_time;
        image->parent = before->parent;
    }
}

void process_history_end(struct history_log *log, struct process_history *h,
                         enum process_fact_kind ending, uint64_t time)
{
    if (h->ending == PROCESS_EXITED || h->ending == ending || !is_real(h))
        return;
    row_if_allowed(log, h);
    h->ending = ending;
    h->end_time = time;
    write_ending(log, h);
    set_rss(log, h, time, 0);
    log->changes++;
}

bool process_history_is_watched(const struct history_log *log, const struct process_history *h)
{
    return is_real(h) && !h->ending && (h->row || !log->only_sampled);
}

/* /proc shows a new image's arguments only after the kernel has reported its exec. So a reading
 * that began after the last exec, with none since, is of that image. The name is a second check,
 * for when the report of an exec was lost. */
static bool is_of_image(const struct process_history *h, const struct record *record)
{
    const struct process_reading *reading = &record->reading;
    uint64_t lag = reading->occasion == READ_AT_EXIT ? max_exit_lag_ns : 0;
    if (reading->began < h->since || (h->ending && reading->began > h->end_time + lag))
        return false;
    if (reading->occasion == READ_AT_EXEC && (!h->by_exec || h->command))
        return false;
    return !reading->name[0] || strncmp(reading->name, h->name, TASK_NAME_SIZE - 1) == 0;
}

/* dirname(argv[0]) cuts that string in place. */
static bool is_shortened_program(const struct process_history *h, struct raw_arguments raw)
{
    size_t length = strnlen(raw.bytes, raw.size);
    return strncmp(h->command, raw.bytes, length) == 0 && h->command[length] == '/';
}

/* A process that keeps its program's name has only edited its arguments, as one does to hide a
 * password or to split an option. */
static void take_arguments(struct history_log *log, struct process_history *h,
                           const struct record *record)
{
    const struct process_reading *reading = &record->reading;
    struct raw_arguments raw = { reading->arguments, reading->argument_bytes,
                                 reading->arguments_are_cut };
    bool is_only_first_string = reading->occasion == READ_AT_EXIT;
    if (!raw.size || !raw.bytes[0] || (is_only_first_string && !h->command))
        return;
    uint32_t carried_title = h->carried_title;
    h->carried_title = 0;
    uint64_t program_hash = hash_bytes(raw.bytes, strnlen(raw.bytes, raw.size));
    if (h->command && (program_hash == h->program_hash || is_shortened_program(h, raw)))
        return;
    bool is_title = h->command || (reading->occasion != READ_AT_EXEC && looks_like_title(raw));
    /* Masking takes time, and most short processes are never sampled. */
    bool masks_later = log->only_sampled && !is_title && !raw.is_cut;
    char *command = masks_later
                        ? copy_bytes(raw.bytes, raw.size)
                        : oom_check(is_title ? masked_title(raw) : masked_command_line(raw));
    if (!command || !command[0]) {
        free(command);
        return;
    }
    if (h->command && h->command_kind == PROCESS_ARGUMENTS)
        row_if_allowed(log, h);
    free(h->command);
    h->command = command;
    h->unmasked_size = masks_later ? (uint32_t)raw.size : 0;
    h->command_kind = is_title ? PROCESS_TITLE : PROCESS_ARGUMENTS;
    h->program_hash = program_hash;
    /* The carried title may have been replaced at any time since it was read. */
    if (carried_title && !log->builder->failed)
        log->builder->profile->process_facts.items[carried_title - 1].text =
            builder_string(log->builder, command);
    else
        write_command(log, h, record->time);
}

static void add_peak(struct history_log *log, process_id row, uint64_t time, int64_t bytes,
                     enum process_fact_kind kind)
{
    add_fact(log, row, time, (struct process_fact){ .kind = kind, .number = bytes });
}

/* The kernel's peak of all images is that of the latest one only if it has risen since the exec. */
static int64_t peak_of_last_image(const struct process_history *h,
                                  const struct process_reading *reading)
{
    bool has_risen = h->earlier_peak >= 0 && reading->peak_of_all_images > h->earlier_peak;
    return has_risen ? reading->peak_of_all_images : reading->peak_rss;
}

static void take_memory(struct history_log *log, struct process_history *h,
                        const struct record *record)
{
    const struct process_reading *reading = &record->reading;
    int64_t peak = peak_of_last_image(h, reading);
    if (reading->occasion == READ_AT_EXEC) {
        if (peak)
            add_peak(log, h->previous_row, record->time, peak, PROCESS_PEAK_RSS);
        h->earlier_peak = reading->peak_of_all_images;
        return;
    }
    if (!peak || !row_if_allowed(log, h))
        return;
    if (reading->rss && !h->ending)
        set_rss(log, h, record->time, reading->rss);
    if (reading->occasion != READ_IN_TURN)
        add_peak(log, h->row, record->time, peak, PROCESS_PEAK_RSS);
    else if (peak > h->known_peak && h->ending != PROCESS_EXITED)
        add_peak(log, h->row, record->time, peak, PROCESS_LEAST_PEAK_RSS);
    h->known_peak = MAX(h->known_peak, peak);
}

void process_history_take_reading(struct history_log *log, struct process_history *h,
                                  struct process_history *parent, const struct record *record)
{
    if (!is_of_image(h, record))
        return;
    if (record->reading.occasion == READ_TOO_LATE) { /* Its exit was not reported. */
        if (h->row && !h->ending)
            process_history_end(log, h, PROCESS_EXITED, record->time);
        return;
    }
    if (lacks_parent(h) && parent && parent != h && is_real(parent) && !parent->ending) {
        h->parent = row_if_allowed(log, parent);
        if (h->parent)
            write_origin(log, h);
    }
    take_arguments(log, h, record);
    take_memory(log, h, record);
}
