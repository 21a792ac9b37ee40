/* What was read about a process from outside, which the kernel's records do not say. The header is
 * also compiled into the BPF program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TASK_NAME_SIZE = 16 };
enum { MAX_ARGUMENT_BYTES = 32 << 10 }; /* of one process; the rest is cut */

enum reading_occasion {
    READ_AT_EXEC,    /* by BPF, before the program's first instruction */
    READ_AT_EXIT,    /* by BPF */
    READ_AFTER_EXEC, /* from /proc, as soon as possible */
    READ_IN_TURN,    /* from /proc, every so often */
    READ_AT_END,     /* from /proc, when the recording stops */
    READ_TOO_LATE,   /* the process is gone */
};

/* It was read between `began` and the record's time. Whatever was not read is 0. */
struct process_reading {
    enum reading_occasion occasion;
    uint64_t began;
    char name[TASK_NAME_SIZE];
    uint32_t parent;
    int64_t rss, peak_rss;
    int64_t peak_of_all_images; /* as getrusage has it, so with the parent's pages at the fork */
    const char *arguments;      /* as in /proc/PID/cmdline */
    uint32_t argument_bytes;
    bool arguments_are_cut;
};
