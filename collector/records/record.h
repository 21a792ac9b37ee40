/* The kernel's perf records, decoded into one struct. */
#pragma once

#include "collector/records/frame_chain.h"
#include "collector/records/process_reading.h"
#include "core/base/vec.h"

#include <linux/perf_event.h>

enum record_kind {
    RECORD_IGNORED,
    RECORD_SAMPLE,
    RECORD_MAPPING,
    RECORD_NAME,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_LOST_SAMPLES,
    RECORD_LOST_TASK_RECORDS,
    RECORD_THROTTLE,
    RECORD_UNTHROTTLE,
    RECORD_SWITCH,
    RECORD_WAKEUP,       /* the record's task is the waker; pid and tid are 0 for an interrupt */
    RECORD_WAIT_STACK,   /* a sample of a thread as it leaves its CPU, or while it is blocked */
    RECORD_THREAD_FOUND, /* a thread that was there when recording began or resumed */
    RECORD_SCHED_TRACEPOINT, /* a sample that is only for threads' states, and not in the profile */
    RECORD_PAUSE,            /* switches are not recorded from here to the next RECORD_RESUME */
    RECORD_RESUME,
    RECORD_END,            /* switches are no longer recorded, so all open thread states end here */
    RECORD_KERNEL_MAPPING, /* the kernel proper or a module, as perf describes them */
    RECORD_KERNEL_SYMBOL,  /* JIT code such as BPF: a mapping whose path is its name */
    RECORD_DEFERRED_CHAIN, /* the user chain of the earlier samples that have its cookie */
    RECORD_PROCESS,        /* a reading of a process's arguments or memory */
    RECORD_CGROUP,         /* a new cgroup: a mapping whose inode is its id, with its path */
    RECORD_WAKER_STACK,    /* a sample of the tracepoint sched_waking, with a stack */
};

/* A call chain, with the leaf first. */
struct chain {
    const uint64_t *addresses;
    size_t count;
};

enum { MAX_STACK_COPY = 65528 }; /* the kernel's limit */

/* These are newer than the oldest kernel headers that hearth builds with. */
enum {
    READ_FORMAT_LOST = 1 << 4,
    SAMPLE_TYPE_CGROUP = 1 << 21,
    RECORD_TYPE_CGROUP = 19,
    RECORD_TYPE_DEFERRED_CHAIN = 22
};

struct words {
    const uint64_t *items;
    size_t count;
};

enum cpu_domain { DOMAIN_HOST, DOMAIN_HYPERVISOR, DOMAIN_GUEST_KERNEL, DOMAIN_GUEST_USER };

struct sample_record {
    uint64_t ip, period;
    uint64_t cgroup; /* its id in the hierarchy that perf events use, or 0 if it is not known */
    enum cpu_domain domain;
    bool in_kernel;       /* in the host's kernel */
    bool chain_only;      /* the event copies no stack, so the chains are all there is */
    bool chain_truncated; /* the chains reached the kernel's limit */
    bool ip_is_precise;   /* the processor saved it before the stack was copied */
    bool is_allocation;   /* the library of --heap took it */
    bool while_blocked;   /* the stack was read during the wait, not at its start */
    struct chain kernel_chain;
    struct chain user_chain;  /* from following frame pointers, so it may be wrong */
    uint64_t deferred_cookie; /* unless it is 0, the user chain comes in a later record */

    uint64_t register_abi;     /* PERF_SAMPLE_REGS_ABI_NONE where there is no user context */
    uint64_t register_mask;    /* in the kernel's numbering */
    const uint64_t *registers; /* one for each bit of the mask */
    const uint8_t *stack;      /* from the user stack pointer upward */
    size_t stack_size;
    bool stack_ended_early; /* the copy stopped at a page that was not in memory */
    bool stack_shortened;   /* by the recorder, because the backlog or a ring was filling */
    bool stack_trimmed;     /* by the recorder, at the thread's outermost frame */
    /* These are for a copy by BPF. */
    bool stack_has_gaps;       /* it skipped pages that were not in memory */
    bool copy_ran_out_of_time; /* so it has less of the stack or of the interpreter's chain */
    uint32_t hinted_bytes;     /* how much it set out to copy, which stack_hints.h can change */

    struct frame_chain interpreter;
    uint64_t chain_hash;                 /* or 0; see ingest_prefetch */
    const struct early_walk *early_walk; /* or NULL; see ingest_unwind_early */

    struct words counts; /* the counters read with it, laid out as the attr's read_format says */
    struct words calls;  /* the processor's own call stack: from, to and flags, innermost first */
    const uint8_t *raw;  /* a tracepoint's fields, in the byte order of its machine */
    size_t raw_size;
    bool raw_is_kernel_stack; /* if false, a wait's raw data is /proc/PID/task/TID/stack */
};

/* Returns the register with this number in the kernel's order, or 0 if the sample lacks it. */
static inline uint64_t sample_register(const struct sample_record *sample, unsigned index)
{
    uint64_t bit = UINT64_C(1) << index;
    return sample->register_mask & bit
               ? sample->registers[__builtin_popcountll(sample->register_mask & (bit - 1))]
               : 0;
}

enum { BUILD_ID_MAX = 20 };

struct build_id {
    uint8_t size; /* 0 if there is none */
    uint8_t bytes[BUILD_ID_MAX];
};

/* The kernel reports either the build ID or the device and inode. */
struct mapping_record {
    uint64_t start, size, file_offset;
    uint64_t device, inode, generation; /* the generation changes when an inode is reused */
    struct build_id build_id;
    const char *path;
};

#define PID_UNKNOWN (UINT32_MAX - 1) /* in a switch: a tracepoint names only the thread */

struct switch_record {
    bool out, preempted;
    bool in_io_wait, exited; /* only a tracepoint reports these */
    bool knows_other;        /* only a system-wide event reports the other task */
    uint32_t other_pid, other_tid;
};

struct record {
    enum record_kind kind;
    uint32_t pid, tid, cpu;
    uint32_t event; /* for a sample, the index of its event in the profile */
    uint64_t time, event_id;
    size_t footprint; /* of a clone, in bytes */
    union {
        struct sample_record sample;
        struct mapping_record mapping;
        struct process_reading reading;
        struct {
            char text[TASK_NAME_SIZE];
            bool by_exec;
        } name;
        struct {
            uint32_t pid, tid;
            bool is_synthesized; /* perf made the record for a task that already existed */
        } parent;
        struct switch_record switched;
        struct {
            uint32_t tid;
            const struct record *waker_stack; /* or NULL; a clone must have none */
        } woken;
        struct {
            uint32_t state; /* enum thread_state_kind */
        } found;
        struct {
            uint64_t lost;
            uint64_t lost_since, lost_until; /* when samples were lost; 0 if that is not known */
        };
    };
};

/* Extends the time of a loss to cover another. A `since` of 0 changes nothing. */
static inline void record_widen_loss(struct record *loss, uint64_t since, uint64_t until)
{
    if (!since)
        return;
    loss->lost_since = loss->lost_since ? MIN(loss->lost_since, since) : since;
    loss->lost_until = MAX(loss->lost_until, until);
}

typedef VEC(struct record *) record_vec;
typedef void record_sink(void *context, const struct record *record);

/* Decodes one record of an event with this attr. The bytes must be 8-byte aligned, and the result
 * points into them. Returns false if they are malformed. */
bool record_decode(struct record *record, const struct perf_event_attr *attr, const void *bytes,
                   size_t size) MUST_CHECK;

/* The same for a record from a big-endian machine. Its arrays are byte-swapped in place. */
bool record_decode_big_endian(struct record *record, const struct perf_event_attr *attr,
                              void *bytes, size_t size) MUST_CHECK;

/* Returns a deep copy in one block to free(), or NULL if memory runs out. */
struct record *record_clone(const struct record *record);
/* The same in the caller's memory, which must be 8-byte aligned and have record_footprint bytes. */
struct record *record_clone_into(void *memory, const struct record *record);
size_t record_footprint(const struct record *record);
/* Prefetches a clone, which may have left the CPU's cache while it was queued. */
void record_prefetch(const struct record *clone);

/* Frees the clones and empties the vector, which keeps its capacity. */
void records_clear(record_vec *records);
