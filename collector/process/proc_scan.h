/* What /proc says of tasks that were there before the recording. */
#pragma once

#include "collector/records/record.h"

typedef void record_sink(void *context, const struct record *record);

/* Gives the name of each thread of the process, then its code mappings, as the records that the
 * kernel would have sent. Gives nothing if the process is gone. Returns false if its mappings
 * may not be read. */
bool proc_scan_process(uint32_t pid, record_sink *sink, void *context);

/* Reads a line of /proc/PID/maps, and returns false if it is none. The path points into it. */
bool proc_parse_mapping(char *line, struct mapping_record *mapping, bool *is_code);
/* The same, but false unless the memory is executable. */
bool proc_parse_code_mapping(char *line, struct mapping_record *mapping);

struct task_status {
    uint32_t pid; /* of its process */
    bool running; /* for a main thread: it or any other thread of the process */
    bool thread_running;
    int64_t system_time_ns; /* of the whole process and the children it has waited for */
};

/* False if the task is gone. */
bool proc_task_status(uint32_t tid, struct task_status *status);
