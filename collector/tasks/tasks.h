/* The processes and threads of a recording at the time of the current record. Task records must be
 * applied in time order with the samples. */
#pragma once

#include "collector/host/host.h"
#include "collector/records/record.h"
#include "collector/tasks/address_space.h"
#include "collector/tasks/process_history.h"
#include "core/profile/copy.h"

/* A process between execs. An exec creates a new one. */
struct tracked_process {
    uint32_t pid;
    uint32_t parent_pid; /* 0 unless its fork was seen */
    bool knows_program;
    struct build_id program;        /* that of its main executable */
    struct process_history history; /* with its name */
    address_space mappings;
    uint64_t layout;              /* a hash of all that was mapped, so equal for equal mappings */
    const struct file_view *view; /* its parent's until `view_is_own` */
    bool view_is_own;
    size_t threads, live_threads, inherited_mappings;
};

struct tracked_thread {
    uint32_t tid;
    char name[TASK_NAME_SIZE];
    string_id runtime_name; /* what its language calls it, which is shown instead; or 0 */
    struct tracked_process *process;
    uint64_t exit_time; /* 0 while it lives */
    thread_id row;      /* 0 until it is sampled under this name */
};

/* A process that is worth reading, and the record time of its fork or exec, or 0. */
struct watched_process {
    uint32_t pid;
    uint64_t since;
    uint64_t request; /* as in its history */
};

typedef VEC(struct watched_process) watched_processes;

/* Zero-initialise it, and set the first two members and the log's builder. Running out of memory is
 * noted in the builder. */
struct tasks {
    struct builder *builder;
    struct host *host;
    struct history_log log;
    VEC(struct tracked_thread) threads;
    struct map thread_by_tid;
    struct map any_tid_by_pid; /* the newest, since the main thread may be gone */
    size_t inherited_mappings; /* copied by forks, in the processes that are still tracked */
};

void tasks_free(struct tasks *tasks);

/* A thread pointer is valid until a thread is added or forgotten. */
struct tracked_thread *tasks_find(const struct tasks *tasks, uint32_t pid,
                                  uint32_t tid);                                     /* or NULL */
struct tracked_thread *tasks_find_tid(const struct tasks *tasks, uint32_t tid);      /* or NULL */
struct tracked_process *tasks_find_process(const struct tasks *tasks, uint32_t pid); /* or NULL */
/* Adds the thread, and its process, if they are unknown. Returns NULL if memory runs out. */
struct tracked_thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);

void tasks_apply_name(struct tasks *tasks, const struct record *record);
void tasks_apply_fork(struct tasks *tasks, const struct record *record);
void tasks_apply_exit(struct tasks *tasks, const struct record *record);
void tasks_apply_reading(struct tasks *tasks, const struct record *record);
/* Replaces the list's contents. */
void tasks_list_processes(struct tasks *tasks, watched_processes *list);
/* A thread can still be sampled, in the kernel, for a while after its exit is reported. */
void tasks_forget_exited(struct tasks *tasks, uint64_t before_time);
/* Ends the threads that the host no longer has, whose exit was lost. */
void tasks_end_vanished(struct tasks *tasks, uint64_t time);
/* Drops all rows of threads and processes. Their strings are carried over by the copier. */
void tasks_begin_segment(struct tasks *tasks, struct copier *copier);

/* Returns the process's own view if that can be read, or else the one that it inherited, or
 * NULL. */
const struct file_view *tasks_view(struct tasks *tasks, const struct tracked_thread *thread);
/* A name of 0 changes nothing. */
void tasks_set_runtime_name(struct tracked_thread *thread, string_id name);
thread_id tasks_thread_row(struct tasks *tasks, struct tracked_thread *thread);
