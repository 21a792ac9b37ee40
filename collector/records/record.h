/* The kernel's perf records, decoded into one shape. */
#pragma once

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
    RECORD_KERNEL_MAPPING,   /* the kernel proper or a module, as perf describes them */
    RECORD_KERNEL_SYMBOL,  /* code made at run time, as for BPF: a mapping whose path is its name */
    RECORD_DEFERRED_CHAIN, /* the user chain of the earlier samples that have its cookie */
};

/* Leaf first. */
struct chain {
    const uint64_t *addresses;
    size_t count;
};

enum { LARGEST_STACK_COPY = 65528 }; /* the kernel's limit */

/* Newer than the oldest kernel headers that hearth builds with. */
enum { READ_FORMAT_LOST = 1 << 4, RECORD_TYPE_DEFERRED_CHAIN = 22 };

struct words {
    const uint64_t *items;
    size_t count;
};

enum world { WORLD_HOST, WORLD_HYPERVISOR, WORLD_GUEST_KERNEL, WORLD_GUEST_USER };

struct sample_record {
    uint64_t ip, period;
    enum world world;
    bool in_kernel;     /* the host's */
    bool chain_only;    /* the event copies no stack, so the chains are all there is */
    bool chain_cut;     /* they reached the kernel's limit */
    bool ip_is_precise; /* the processor saved it, and had gone on when the stack was taken */
    bool while_blocked; /* a wait's stack that was read during it, not taken as it began */
    struct chain kernel_chain;
    struct chain user_chain;  /* the kernel's walk along frame pointers, which may be nonsense */
    uint64_t deferred_cookie; /* unless it is 0, the user chain comes in a later record */

    uint64_t register_abi;     /* PERF_SAMPLE_REGS_ABI_NONE where there is no user context */
    uint64_t register_mask;    /* in the kernel's numbering */
    const uint64_t *registers; /* one for each bit of the mask */
    const uint8_t *stack;      /* from the user stack pointer upward */
    size_t stack_size;
    bool stack_ended_early; /* the copy stopped at a page that was not in memory */
    bool stack_shortened;   /* by the recorder, for lack of room */
    bool stack_trimmed;     /* by the recorder, at the thread's outermost frame */

    struct words counts; /* the counters read with it, laid out as the attr's read_format says */
    struct words calls;  /* the processor's own call stack: from, to and flags, innermost first */
    const uint8_t *raw;  /* a tracepoint's fields, in the byte order of its machine */
    size_t raw_size;
    bool raw_is_kernel_stack; /* or else the text of /proc/PID/task/TID/stack */
};

/* By its number in the kernel's order; 0 if the sample lacks it. */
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

/* The kernel gives either the build ID or the device and inode. */
struct mapping_record {
    uint64_t start, size, file_offset;
    uint64_t device, inode, generation; /* the last tells apart the files that had one inode */
    struct build_id build_id;
    const char *path;
};

enum { TASK_NAME_SIZE = 16 };
#define PID_UNKNOWN (UINT32_MAX - 1) /* in a switch: a tracepoint names only the thread */

struct record {
    enum record_kind kind;
    uint32_t pid, tid, cpu;
    uint32_t event; /* a sample's, in the profile */
    uint64_t time, event_id;
    size_t footprint; /* of a clone, in bytes */
    union {
        struct sample_record sample;
        struct mapping_record mapping;
        struct {
            char text[TASK_NAME_SIZE];
            bool by_exec;
        } name;
        struct {
            uint32_t pid, tid;
            bool long_ago; /* perf made the record up for a task that was already there */
        } parent;
        struct {
            bool out, preempted;
            bool in_io_wait, for_good; /* only a tracepoint tells these */
            bool knows_other;          /* only a system-wide event does */
            uint32_t other_pid, other_tid;
        } switched;
        struct {
            uint32_t tid;
        } woken;
        struct {
            uint32_t state; /* enum thread_state_kind */
        } found;
        uint64_t lost;
    };
};

typedef VEC(struct record *) record_vec;

/* Decodes one record of an event with this attr. The bytes must be 8-byte aligned, and the result
 * points into them. False if they are malformed. */
bool record_decode(struct record *record, const struct perf_event_attr *attr, const void *bytes,
                   size_t size) MUST_CHECK;

/* The same for a big-endian machine's, whose arrays it turns around in place. */
bool record_decode_big_endian(struct record *record, const struct perf_event_attr *attr,
                              void *bytes, size_t size) MUST_CHECK;

/* A copy that owns what it points to, in one block to free(). NULL when memory runs out. */
struct record *record_clone(const struct record *record);
/* The same in the caller's memory, which is 8-aligned and has record_footprint bytes. */
struct record *record_clone_into(void *memory, const struct record *record);
size_t record_footprint(const struct record *record);
/* Starts loading a clone that has left the cache while it waited. */
void record_prefetch(const struct record *clone);

/* Frees the clones and empties the vector, which keeps its room. */
void records_clear(record_vec *records);
