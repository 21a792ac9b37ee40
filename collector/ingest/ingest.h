/* Builds a profile from records in time order. One thread at a time uses it. Running out of memory
 * is noted in the builder. */
#pragma once

#include "collector/host/host.h"
#include "collector/modules/module_files.h"
#include "collector/records/stack_hints.h"
#include "collector/records/stack_roots.h"
#include "collector/records/trace_fields.h"
#include "collector/sched/state_tracker.h"
#include "collector/sched/tracepoints.h"
#include "collector/symbols/search/debug_files.h"
#include "collector/tasks/tasks.h"
#include "collector/unwind/arch.h"
#include "core/profile/copy.h"

#include <stdatomic.h>

/* Gives samples their labels. It is also asked about threads that have only states. */
struct label_source {
    /* `cgroup` is a sample's, or 0. */
    label_set_id (*find)(void *context, const struct tasks *tasks,
                         const struct tracked_process *process, uint64_t cgroup);
    void *context;
};

struct ingest_options {
    const struct arch *arch; /* of the machine that took the samples; NULL if it is unsupported */
    struct host *host;
    const atomic_bool *skip_lines; /* once set, no more DWARF is read */
    /* Some samples come from whole CPUs. Those of tasks that no task record names are dropped. */
    bool drop_foreign_tasks;
    /* A thread that started during the attach may have two events on a CPU. One's samples are kept.
     */
    bool drop_second_samples;
    bool only_states;            /* samples get no stacks and no rows */
    bool only_sampled_processes; /* see struct history_log */
    struct stack_roots *roots;   /* unless NULL, it learns where stacks end */
    struct stack_hints *hints;   /* unless NULL, it learns how far copies must reach */
    struct chain_sink chains;    /* may be empty */
    struct label_source labels;  /* the same */
};

struct ingest;

/* The builder, and what the options point to, must outlive it. Returns NULL on failure. */
struct ingest *ingest_new(struct builder *builder, const struct ingest_options *options,
                          struct error *err);
void ingest_free(struct ingest *ingest); /* accepts NULL */

/* Sets the record time that becomes 0 in the profile. Call it before the first sample. */
void ingest_set_time_origin(struct ingest *ingest, uint64_t time);
/* Reads the kernel's symbols now. If that were left to the first sample, it would delay later
 * records by a tenth of a second, and a short program could exit and be deleted in that time. */
void ingest_load_kernel_symbols(struct ingest *ingest);
/* Sets the format with which the fields of a tracepoint's samples are decoded. */
void ingest_describe_fields(struct ingest *ingest, uint32_t event, struct trace_format format);
/* From now on, switches, wake-ups and the like become thread states: see sched/state_tracker.h. */
void ingest_follow_schedule(struct ingest *ingest, const struct sched_options *options);
/* Writes the states that are still open up to the record time `time`. All earlier records must have
 * been ingested. A live recording calls this before each flush. */
void ingest_flush_schedule(struct ingest *ingest, uint64_t time);
/* The translator of scheduler tracepoints, for the caller to enable and to describe formats to. */
struct sched_tracepoints *ingest_tracepoints(struct ingest *ingest);

/* Whether, since the last call, the stack of a wait was truncated where reading the blocked thread
 * would get further. */
bool ingest_take_short_wait_stack(struct ingest *ingest);

/* Learns the threads and mappings of a process that is already running. */
void ingest_scan_process(struct ingest *ingest, uint32_t pid);
/* If the running processes have changed since `version`, which starts at 0, replaces the list's
 * contents, updates the version and returns true. */
bool ingest_list_processes(struct ingest *ingest, uint64_t *version, watched_processes *list);
void ingest_record(struct ingest *ingest, const struct record *record);
/* Loads into the CPU's cache what a record will need. Call it a few records before its turn. */
void ingest_prefetch(const struct ingest *ingest, struct record *record);
/* Does on several threads what it can of the work for these clones, which are to be ingested next.
 * That takes more CPU time, so it is for a caller that has fallen behind. */
void ingest_unwind_early(struct ingest *ingest, struct record *const *records, size_t count);

/* Returns the profile's time for a record's. */
int64_t ingest_profile_time(const struct ingest *ingest, uint64_t time);
/* Returns the file whose code a process has at an address, or NULL. */
const struct elf_file *ingest_file_at(const struct ingest *ingest, uint32_t pid, uint64_t address);

/* See hidden_library.h. The texts must outlive the ingest. */
void ingest_hide_library(struct ingest *ingest, const char *path, const char *own_work_prefix);
/* Returns about how much CPU time the samples of that library's own work stood for. */
int64_t ingest_hidden_time(const struct ingest *ingest);
/* Fills in the stack, time, thread and CPU of a sample that the library took, and adds no row.
 * Returns false if its thread is not known. */
bool ingest_locate_allocation(struct ingest *ingest, const struct record *record,
                              struct sample *sample);

/* Requests the inline frames and lines of new locations, applies those found within `wait_ms`, and
 * releases what has exited. Returns true if no names are pending. Call it a few times a second, and
 * at the end until it returns true. */
bool ingest_poll(struct ingest *ingest, int wait_ms);

/* Adds all that is still open at the record time `time`, up to which every record has been
 * ingested, to the segment that began at `since`. */
void ingest_end_segment(struct ingest *ingest, uint64_t since, uint64_t time);

/* What was emptied in the profile. Each includes those before it. */
enum forgetting {
    FORGET_STACKS,
    FORGET_SEGMENT, /* everything but the names; only after ingest_end_segment */
    FORGET_NAMES,   /* strings, modules, functions, frames and locations; none may be pending */
};

/* Goes on after that. The copier leads from the old rows to the emptied profile. */
void ingest_carry_over(struct ingest *ingest, enum forgetting scope, struct copier *copier);
/* Between segments, while no names are pending, lets go of the roots of processes that are gone,
 * of idle DWARF, and of tasks whose exit was lost. Unless it `keeps_scripts`, their source can no
 * longer be embedded. */
void ingest_release_unused(struct ingest *ingest, bool keeps_scripts);

/* Returns how many of the mappings in memory were copied by forks. */
size_t ingest_inherited_mappings(const struct ingest *ingest);

/* Whether a runtime that was asked to write its names at exit is still running. */
bool ingest_awaits_exit(const struct ingest *ingest);
/* Reads what runtimes have written so far. Call it after the last record. */
void ingest_finish(struct ingest *ingest);

/* Returns the binaries that are still open. Use them only once no names are pending. */
struct module_provider ingest_module_provider(struct ingest *ingest);
/* Returns where the scripts that runtimes named can be read. */
const struct script_files *ingest_script_files(const struct ingest *ingest);
