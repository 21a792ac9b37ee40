/* What /proc says of tasks that were there before the recording. */
#pragma once

#include "collector/records/record.h"
#include "core/base/buffer.h"

typedef void record_sink(void *context, const struct record *record);

/* Gives the name of each thread of the process, then its code mappings, as the records that the
 * kernel would have sent. Gives nothing if the process is gone. Returns false if its mappings
 * may not be read. */
bool proc_scan_process(uint32_t pid, record_sink *sink, void *context);

/* Reads a line of /proc/PID/maps, and returns false if it is none. The path points into it. */
bool proc_parse_mapping(char *line, struct mapping_record *mapping, bool *is_code);
/* The same, but false unless the memory is executable. */
bool proc_parse_code_mapping(char *line, struct mapping_record *mapping);

struct cpu_times {
    int64_t user_ns, system_ns;
};

struct task_status {
    uint32_t pid, parent; /* of its process */
    bool running;         /* for a main thread: it or any other thread of the process */
    bool thread_running;
    uint64_t start_ticks;             /* since the machine started */
    struct cpu_times own, waited_for; /* of the whole process, and of its collected children */
};

/* False if the task is gone. */
bool proc_task_status(uint32_t tid, struct task_status *status);
/* The same, but `own` is of that thread alone. */
bool proc_thread_status(uint32_t tid, struct task_status *status);

/* Adds the processes that descend from a root or from one already in the list, parents first. The
 * roots, the calling process and what it has started are left out. False when memory runs out. */
bool proc_add_descendants(u32_vec *list, const u32_vec *roots) MUST_CHECK;

/* As in "nginx (pid 12), nginx (pid 13), sh (pid 20) and 4 more". */
void proc_describe_processes(struct buffer *out, const u32_vec *pids);
