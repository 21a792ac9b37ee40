/* What the library needs of the system. It runs inside malloc and signal handlers, so it allocates
 * nothing, takes no lock and calls no function that a program or an allocator may replace. */
#pragma once

#include "core/base/macros.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define EXPORTED __attribute__((visibility("default")))
#define NOT_INLINED __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
/* The general model may call malloc at a variable's first use. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

/* Returns zeroed memory that costs nothing until it is touched, or NULL. */
static inline void *map_zeros(size_t size)
{
    long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address == -1 ? NULL : (void *)address;
}

/* Reads memory that may not be mapped, and returns how many bytes it got. */
static inline size_t read_carefully(uint32_t tid, void *into, const struct iovec *places,
                                    size_t count, size_t size)
{
    long got =
        syscall(SYS_process_vm_readv, tid, &(struct iovec){ into, size }, 1, places, count, 0);
    return got > 0 ? (size_t)got : 0;
}
