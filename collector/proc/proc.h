/* Reads what /proc says about running tasks. A task is a thread, and a pid names a process's main
 * thread. Any of them can exit at any moment, so every read can fail. */
#pragma once

#include "collector/proc/file_view.h"
#include "collector/records/record.h"
#include "core/base/buffer.h"

#include <sys/uio.h>

/* These take the name of an entry in /proc/TID, and set errno on failure. */

/* Replaces the buffer's contents. */
bool proc_read(struct buffer *text, uint32_t tid, const char *name) MUST_CHECK;
/* The same for /proc/PID/task/TID, which exists only while the thread belongs to that process. */
bool proc_read_thread(struct buffer *text, uint32_t pid, uint32_t tid, const char *name) MUST_CHECK;
int proc_open_thread(uint32_t pid, uint32_t tid, const char *name); /* returns a descriptor or -1 */
/* Returns false if the link cannot be read or its target does not fit. */
bool proc_read_link(uint32_t tid, const char *name, char *target, size_t size) MUST_CHECK;

/* Each of these adds to the list and sorts it. They set errno on failure. */
bool proc_list_processes(u32_vec *pids) MUST_CHECK;
bool proc_list_threads(u32_vec *tids, uint32_t pid) MUST_CHECK;

/* Adds the processes that descend from a root or from one already in the list, parents first. The
 * roots, the calling process and its own descendants are left out. Returns false if memory runs
 * out. */
bool proc_add_descendants(u32_vec *list, const u32_vec *roots) MUST_CHECK;

struct cpu_times {
    int64_t user_ns, system_ns;
};

struct task_status {
    uint32_t pid, parent; /* of its process */
    uint32_t inner_pid;   /* the pid in the process's own namespace */
    bool running;         /* for a main thread: it or any other thread of the process */
    bool thread_running;
    uint64_t start_ticks;             /* since boot */
    struct cpu_times own, waited_for; /* of the whole process, and of the children it has reaped */
};

/* Returns false if the task is gone. */
bool proc_task_status(uint32_t tid, struct task_status *status);
/* The same, but `own` is the time of that thread alone. */
bool proc_thread_status(uint32_t tid, struct task_status *status);
/* Returns the thread's id in its own namespace, or 0 if it is gone. */
uint32_t proc_inner_tid(uint32_t tid);
/* Returns the letter that ps shows, such as R, S or D, or 0 if the thread has exited. */
char proc_thread_state(uint32_t pid, uint32_t tid);

/* Returns false, and an empty name, if the task is gone. */
bool proc_task_name(uint32_t tid, char name[TASK_NAME_SIZE]);
/* Appends a list such as "nginx (pid 12), nginx (pid 13), sh (pid 20) and 4 more", with
 * the credentials in the names masked. */
void proc_describe_processes(struct buffer *out, const u32_vec *pids);

/* Opens the root folder of the first process, which is the machine's own even if hearth is in a
 * container that shares its pids. Where that is denied, it is hearth's root. Returns -1 on failure.
 */
int proc_open_machine_root(void);
/* Gets the task's root folder and rights. Close `root` afterwards. Returns false if the task is
 * gone or off limits. */
bool proc_file_view(uint32_t tid, struct file_view *view) MUST_CHECK;

/* Reads memory without stopping the task. Returns how many bytes were read; if none, errno says
 * why. */
size_t proc_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);
/* The same for several ranges, which follow each other in `bytes`. */
size_t proc_read_ranges(uint32_t tid, const struct iovec *ranges, size_t count, void *bytes);
