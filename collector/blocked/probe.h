/* Reads the state and the stack of another thread through /proc and process_vm_readv, which neither
 * stop nor signal it. The thread may wake meanwhile, and it is for the caller to prove that it did
 * not. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/arch.h"
#include "core/base/buffer.h"

enum probe_result {
    PROBE_READ,
    PROBE_RUNNING, /* or woken, and waiting for a CPU */
    PROBE_GONE,
    PROBE_NOT_OURS,      /* its files are root's: it is not dumpable, or is another user's */
    PROBE_NOT_TRACEABLE, /* the kernel's check for ptrace said no */
    PROBE_CALL_FILTERED, /* that check passed, and yet process_vm_readv is refused */
};

enum { PROBE_OPEN_FILES = 64 };

/* Zero-initialise. */
struct probe {
    struct {
        uint32_t tid; /* 0 if the slot is free */
        int fd;
    } files[PROBE_OPEN_FILES]; /* opening costs more than reading */
    struct buffer text;
    uint64_t registers[MAX_REGISTERS];
    uint8_t stack[LARGEST_STACK_COPY];
};

void probe_close(struct probe *probe);

/* An enum thread_state_kind, or 0 if the thread has exited. */
uint32_t probe_state(struct probe *probe, uint32_t pid, uint32_t tid);

/* Fills in the sample of a record that has its pid and tid. The sample points into the probe. The
 * kernel's frames need root. */
enum probe_result probe_stack(struct probe *probe, struct record *record, bool with_kernel);

struct blocked_registers {
    uint64_t sp, pc;
    uint64_t first_argument;
    bool in_system_call; /* not in a page fault, for one */
};

/* False unless the text of /proc/PID/task/TID/syscall is that of a blocked thread. */
bool probe_parse_syscall(const char *text, struct blocked_registers *registers);
