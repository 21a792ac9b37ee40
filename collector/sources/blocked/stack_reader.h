/* Reads the state and the stack of another thread through /proc and process_vm_readv, which neither
 * stop nor signal it. The thread may wake meanwhile, so the caller must check that it did not. */
#pragma once

#include "collector/records/record.h"
#include "collector/unwind/arch.h"
#include "core/base/buffer.h"

enum read_result {
    READ_OK,
    READ_RUNNING, /* or woken, and waiting for a CPU */
    READ_GONE,
    READ_NOT_OURS,      /* it is not dumpable, or belongs to another user */
    READ_NOT_TRACEABLE, /* the kernel's ptrace check failed */
    READ_CALL_FILTERED, /* that check passed, but process_vm_readv is blocked */
};

enum { READER_OPEN_FILES = 64 };

/* Start with a zeroed struct. */
struct stack_reader {
    struct {
        uint32_t tid; /* 0 if the slot is free */
        int fd;
    } files[READER_OPEN_FILES]; /* cached, because opening costs more than reading */
    struct buffer text;
    uint64_t registers[MAX_REGISTERS];
    uint8_t stack[MAX_STACK_COPY];
};

void stack_reader_close(struct stack_reader *reader);

/* Returns an enum thread_state_kind, or 0 if the thread has exited. */
uint32_t stack_reader_state(uint32_t pid, uint32_t tid);

/* Fills in the sample of a record whose pid and tid are set. The sample points into the reader.
 * Kernel frames need root. */
enum read_result stack_reader_read(struct stack_reader *reader, struct record *record,
                                   bool with_kernel);

struct blocked_registers {
    uint64_t sp, pc;
    uint64_t first_argument;
    bool in_system_call; /* as opposed to a page fault, for example */
};

/* Parses /proc/PID/task/TID/syscall. Returns false unless the thread is blocked. */
bool parse_syscall_file(const char *text, struct blocked_registers *registers);
