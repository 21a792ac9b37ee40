/* The processes and threads of a recording as they are at the time of the record in hand. Task
 * records must be applied in time order with the samples. */
#pragma once

#include "collector/records/record.h"
#include "collector/symbols/file_view.h"
#include "collector/tasks/address_space.h"
#include "core/profile/builder.h"

/* One program image. An exec makes a new one. */
struct live_process {
    uint32_t pid;
    char name[TASK_NAME_SIZE];
    address_space mappings;
    uint64_t layout; /* a hash of all that was mapped, so equal where the mappings are */
    const struct file_view *view; /* its parent's until `view_is_own` */
    bool view_is_own;
    size_t threads, inherited_mappings;
    process_id row; /* 0 until it is sampled */
};

struct live_thread {
    uint32_t tid;
    char name[TASK_NAME_SIZE];
    struct live_process *process;
    uint64_t exit_time; /* 0 while it lives */
    thread_id row;      /* 0 until it is sampled under this name */
};

/* Set the first two in a zeroed one; running out of memory is noted there. */
struct tasks {
    struct builder *builder;
    bool from_file; /* so that their ids mean nothing on this machine */
    VEC(struct live_thread) threads;
    struct map thread_by_tid;
    struct map a_thread_by_pid; /* the newest, since the main thread may be gone */
    file_views views;
    size_t
        inherited_mappings; /* the copies that forks made, of the processes that are still here */
};

void tasks_free(struct tasks *tasks);

/* A thread pointer is valid until a thread is added or forgotten. */
struct live_thread *tasks_find(const struct tasks *tasks, uint32_t pid, uint32_t tid); /* or NULL */
struct live_thread *tasks_find_tid(const struct tasks *tasks, uint32_t tid);           /* or NULL */
struct live_process *tasks_find_process(const struct tasks *tasks, uint32_t pid);      /* or NULL */
/* Adds the thread, and its process, if they are unknown. NULL when memory runs out. */
struct live_thread *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);

void tasks_apply_name(struct tasks *tasks, const struct record *record);
void tasks_apply_fork(struct tasks *tasks, const struct record *record);
void tasks_apply_exit(struct tasks *tasks, const struct record *record);
/* A thread can still be sampled, in the kernel, for a while after its exit is reported. */
void tasks_forget_exited(struct tasks *tasks, uint64_t before_time);

/* The process's own view while it can be had, else the one it inherited; may be NULL. */
const struct file_view *tasks_view(struct tasks *tasks, const struct live_thread *thread);
thread_id tasks_thread_row(struct tasks *tasks, struct live_thread *thread);
