/* The one model: every input becomes this, and every output is a query over it.
 *
 * Tables are append-only and joined by row number. In each table that has an id type, row 0 exists
 * from the start and means "none" or "unknown", so any id can be followed without a check. Only
 * the naming of a location ever changes. Strings are raw bytes from outside: they may hold invalid
 * UTF-8 and control characters. Times are nanoseconds since the recording began. */
#pragma once

#include "core/base/interner.h"
#include "core/profile/schema.h"

typedef uint32_t string_id, module_id, function_id, frame_id, location_id, stack_id, process_id,
    thread_id, label_set_id;

/* The numbers of every enum here are stored in files. */
enum module_kind {
    MODULE_UNKNOWN = 0,
    MODULE_USER = 1,
    MODULE_KERNEL = 2,
    MODULE_JIT = 3,    /* the generated code of one runtime, in all its processes */
    MODULE_MARKER = 4, /* holds frames that are not code, such as [truncated] */
};

enum {
    MODULE_FILE_OFFSETS = 1, /* the file could not be read: addresses are offsets into it */
    MODULE_BASE_OFFSETS = 2, /* addresses count from its first segment, until it is symbolized */
};

struct module {
    string_id name, path;
    string_id build_id; /* in hex */
    uint32_t kind, flags;
};

enum {
    FUNCTION_UNNAMED = 1, /* the name is a placeholder such as libz.so.1+0x1a2b30 */
    FUNCTION_SCRIPT = 2,  /* it is in a runtime's own language, and was read from the process */
};

/* A function is known by its module, linkage name, `defined_at` and `folded_with`. To make one, set
 * `name` to its plain name: demangled, with no parameter list, hash or clone suffix. */
struct function {
    module_id module;
    string_id linkage_name;
    string_id name; /* to show; see display_names.h. It is not stored in files */
    uint32_t flags;
    string_id plain_name; /* which overloads and other functions of one name share */
    /* Where the linkage name may not be unique, as that of a static function: its file or address.
     */
    string_id defined_at;
    /* The other functions whose identical code was folded into this one: the plain names of the
     * first few, one a line, and how many there are in all. */
    string_id folded_with;
    uint32_t folded_count;
    uint32_t module_number; /* among the modules of one name; set with the display names */
};

/* A place in a function's source. Following inlined_into, always a lower row, ends at the
 * physical function, where it is 0. In an outer frame the line is that of the inlined call. */
struct frame {
    function_id function;
    string_id file;
    uint32_t line, declaration_line, discriminator;
    frame_id inlined_into;
};

/* A place in machine code. The address is the ELF virtual address in a user module, the offset
 * from the module's text in the kernel, and absolute in JIT code, where the generation tells
 * apart the processes, and the pieces that held it in turn. A caller's address lies inside its call
 * instruction. */
struct location {
    uint64_t address;
    module_id module;
    uint32_t generation;
    frame_id frame; /* the innermost inline frame */
};

/* Row 0 is the empty stack and callers precede callees, so one backward pass sums totals. */
struct stack {
    stack_id caller;
    location_id location;
};

/* A truncated stack has a [truncated] marker as its root, whose address is one of these. */
#define TRUNCATED_NAME "[truncated]"
enum truncation {
    TRUNCATED_COPY_LIMIT = 1,    /* the stack goes on past the bytes that were copied */
    TRUNCATED_NO_RULE = 2,       /* a frame's code gave no safe way to its caller */
    TRUNCATED_FELL_BEHIND = 3,   /* the recorder was short of room and kept a smaller copy */
    TRUNCATED_BAD_RETURN = 4,    /* something else was where a return address should be */
    TRUNCATED_SIGNAL_STACK = 5,  /* a signal handler ran on a stack of its own */
    TRUNCATED_STACK_SWITCH = 6,  /* the callers are on another stack */
    TRUNCATED_ABSENT_PAGE = 7,   /* the copy stopped at a page that was not in memory */
    TRUNCATED_NO_REGISTERS = 8,  /* a blocked thread's frame needs more than its sp and pc */
    TRUNCATED_SKID = 9,          /* the stack was taken too long after a precise event */
    TRUNCATED_CHAIN_LIMIT = 10,  /* the kernel's call chain reached its greatest length */
    TRUNCATED_CHAIN_LOST = 11,   /* the kernel deferred the user call chain, which never came */
    TRUNCATED_SCRIPT_CHAIN = 12, /* an interpreter's outer frames were too many, or unreadable */
    TRUNCATED_COPY_TIME = 13,    /* long copies had used up their share of the time */
};

/* A marker in the middle of a stack, between frames whose connection is not known. */
#define MISSING_FRAMES_NAME "[frames not seen]"
/* Stands for an interpreter's frames that were gone before they could be read. */
#define UNREAD_SCRIPT_NAME "[script frames not read]"
/* Ends a script's stack where it called native code, if the sampled code may not be that callee. */
#define UNMATCHED_CALLEE_NAME "[native callee not matched]"

/* One program image: an exec, or a pid used again, begins a new row. */
struct process {
    uint32_t pid;
    string_id name;
};

enum process_fact_kind {
    /* In a segment, the number of these two is the monotonic time of the fork, or 0 if it is
     * unknown. It tells apart the processes that had one pid. */
    PROCESS_FORKED = 1,   /* `parent` is the image that forked it, or 0 */
    PROCESS_FOUND = 2,    /* it was already running; `parent` is its parent then, or 0 */
    PROCESS_EXECUTED = 3, /* this image began with an exec */
    PROCESS_EXITED = 4,
    PROCESS_LEFT = 5, /* it was not followed after this, and may have gone on */
    /* These three have a text, in which credentials are masked. It is 0 if it was left out,
     * or for a title that is unknown from then on. */
    PROCESS_ARGUMENTS = 6,         /* as a shell would read them, with the program first */
    PROCESS_INHERITED_COMMAND = 7, /* its parent's arguments or title, at the fork */
    PROCESS_TITLE = 8,             /* what it had written over its arguments by then */
    /* These two have a number of bytes. */
    PROCESS_PEAK_RSS = 9,        /* up to its exit or the end of the recording */
    PROCESS_LEAST_PEAK_RSS = 10, /* so far, so the true one may be higher */
};

/* Something that was learnt about a process image. Of each kind but titles, the last row wins. A
 * forked child that calls exec before it is sampled has one row, with the facts of both. Read these
 * through process_tree.h. */
struct process_fact {
    int64_t time, number;
    process_id process, parent;
    uint32_t kind;
    string_id text;
};

enum gauge_kind {
    GAUGE_RSS = 1,  /* resident bytes, including those that other processes share */
    GAUGE_HEAP = 2, /* bytes that are allocated and not yet freed, as --heap estimates them */
};

/* A level, which holds until the next row of that process and kind. Those rows are in the order of
 * time, and an image that ends gets a last one of 0. Levels at different times are never added. */
struct gauge {
    int64_t time, value;
    process_id process;
    uint32_t kind;
};

/* A thread under one name: a rename begins a new row with the same process and tid. */
struct thread {
    process_id process;
    uint32_t tid;
    string_id name;
};

enum {
    LABEL_IS_NUMBER = 1,    /* the value is a 64-bit integer in decimal */
    LABEL_IS_MASKED = 2,    /* the value was a credential, and is shown as *** */
    LABEL_NAMES_THREAD = 4, /* an importer also derived the sample's thread from it */
    LABEL_IS_PRIVATE = 8,   /* a merge took it from an upload's labels on the server */
};
enum { MAX_LABELS = 128 }; /* in one set */

/* A key and a value that describe a sample, such as route=/login. A label set is a list that is
 * linked by `next`, always a lower row, and its id is that of its first label. Set 0 is empty.
 * Labels are sorted by key, and the several values of one key keep their order. See labels.h. */
struct sample_label {
    label_set_id next;
    string_id key, value;
    string_id unit; /* of a number; may be empty */
    uint32_t flags;
};

enum sample_column {
    SAMPLE_COUNT = 1, /* without it, each row is one sample */
    SAMPLE_TIME = 2,
    SAMPLE_THREAD = 4,
    SAMPLE_CPU = 8,
    SAMPLE_DURATION = 16,
    SAMPLE_FIELDS = 32, /* a tracepoint's decoded fields */
    SAMPLE_LABELS = 64,
};

/* One sample, as it is added to a profile or copied. */
struct sample {
    stack_id stack;
    int64_t weight, time, duration;
    uint32_t count, cpu;
    thread_id thread;
    string_id fields;
    label_set_id labels;
};

/* The rows of one event, in the order stored, which need not be that of time. A column that the
 * event lacks is NULL. */
struct samples {
    size_t rows, capacity;
    stack_id *stack;
    int64_t *weight;
    uint32_t *count;
    int64_t *time;
    thread_id *thread;
    uint32_t *cpu;
    int64_t *duration;
    string_id *fields;
    label_set_id *labels;
};

/* The events of --wall, in nanoseconds. A row is a span of one thread that begins at its time and
 * whose weight is its duration. The spans of a thread do not overlap, and those of wall-time add up
 * to its life within the recording. */
#define EVENT_OFF_CPU "off-cpu"
#define EVENT_WALL_TIME "wall-time"

/* Markers in their stacks. The first is a leaf; the others are roots. */
#define RUNNABLE_NAME "[waiting for a CPU]"
#define UNSEEN_WAIT_NAME "[blocked, stack not seen]"
#define UNSEEN_RUN_NAME "[running, stack not seen]"
#define GAP_NAME "[state not recorded]"

/* The whole stack of a waker that was exiting. */
#define EXITING_NAME "[exiting]"

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_COUNT "count"
#define UNIT_BYTES "bytes"

/* The events of --heap: see heap.h. A row is one sampled allocation, at its time. Its weight
 * includes those that it stands for. */
#define EVENT_ALLOC_BYTES "alloc-bytes"
#define EVENT_ALLOC_COUNT "alloc-count"
#define EVENT_LIVE_BYTES "live-bytes"
#define EVENT_LIVE_COUNT "live-count"
#define EVENT_PEAK_BYTES "peak-bytes"

enum event_kind {
    EVENT_SAMPLED = 1,  /* a row is a sample, or the sum of several */
    EVENT_INTERVAL = 2, /* a row is a span of time, and its weight is the span's length */
    /* The rows together describe one moment, as live memory does. Only those of --heap have times,
     * which are when each block was allocated. Snapshots of different moments must never be added
     * up. */
    EVENT_SNAPSHOT = 3,
};

/* What the weights measure, where that affects how they are shown or compared. */
enum event_measure {
    MEASURES_OTHER = 0,
    MEASURES_UNKNOWN = 1, /* the format does not say, as folded stacks do not */
    MEASURES_CPU_TIME = 2,
    MEASURES_CYCLES = 3,
    MEASURES_SOME_CYCLES = 4,     /* such as stalled cycles, or those of one type of core */
    MEASURES_WALL_TIME = 5,       /* EVENT_WALL_TIME */
    MEASURES_OFF_CPU = 6,         /* EVENT_OFF_CPU */
    MEASURES_ALLOCATED_BYTES = 7, /* these five are the events of --heap, in their order */
    MEASURES_ALLOCATIONS = 8,
    MEASURES_LIVE_BYTES = 9,
    MEASURES_LIVE_ALLOCATIONS = 10,
    MEASURES_PEAK_BYTES = 11,
};

enum {
    EVENT_IS_USER_ONLY = 1, /* the kernel was excluded */
    EVENT_IS_SOFTWARE = 2,  /* one of the kernel's software counters */
};

struct event {
    string_id name, unit;
    uint32_t decimals;  /* a stored weight w means w / 10^decimals units */
    uint32_t columns;   /* enum sample_column bits */
    uint32_t frequency; /* samples a second that were asked for, or 0 */
    uint64_t period;    /* the fixed period that was asked for, or 0 */
    uint32_t kind, measure, flags;
    struct samples samples;
};

/* The release of the row of EVENT_ALLOC_BYTES that has this time and thread. It takes `bytes` off
 * that row's weight, since a mapping may go in parts. */
struct heap_free {
    int64_t allocated_at, lifetime, bytes;
    thread_id thread;
};

enum loss_kind {
    LOSS_SAMPLES = 1,      /* amount: samples that were taken but never stored */
    LOSS_TASK_RECORDS = 2, /* amount: records of mappings, names and exits that were dropped */
    LOSS_THROTTLED_NS = 3, /* amount: CPU time for which the kernel paused sampling */
};

/* It happened within the `duration` that ends at `time`. If the duration is 0, it is only known to
 * have happened by that time; if both are 0, nothing is known of when. */
struct loss {
    int64_t time, amount;
    uint32_t kind;
    int64_t duration;
};

enum thread_state_kind {
    THREAD_RUNNING = 1,
    THREAD_RUNNABLE = 2,
    THREAD_SLEEPING = 3,
    THREAD_IO_WAIT = 4, /* a sleep that no signal ends, which the kernel shows as D */
    THREAD_UNKNOWN = 5, /* a gap: records were lost, or recording was paused */
};

/* The rows of one tid come in the order of time, and cover its life from when it was first
 * seen, with no hole. Those of different tids are in no order. An interval may come in pieces, as
 * it does when it is open at a flush or its thread is renamed: rows of one tid and kind that touch
 * are one interval. The CPU is where the thread runs or last ran. The stack is that of a wait, or
 * 0. */
struct thread_state {
    int64_t time, duration;
    thread_id thread;
    uint32_t kind, cpu;
    stack_id stack;
};

/* A waker of 0 is an interrupt, or a task that was not recorded. The stack is the waker's, or 0. */
struct wakeup {
    int64_t time;
    thread_id waker, woken;
    stack_id stack;
};

/* What a counter read at the end, with the times that scale a multiplexed one. */
struct counter {
    string_id name;
    uint64_t value, enabled_ns, running_ns;
};

enum {
    RUN_WAS_STOPPED = 1,     /* the recording ended first, so the status means nothing */
    RUN_PARTLY_RECORDED = 2, /* sampling was paused, or only a range of time was kept */
};

/* One execution of a launched command. Read these through runs.h. */
struct run {
    uint32_t number; /* from 1 */
    uint32_t status; /* the exit status, or 128 + a signal */
    uint32_t flags;
    /* Each is 0 if it is not known. They cover the children that the command waited for. */
    int64_t wall_ns, cpu_ns, peak_rss;
};

enum code_machine {
    MACHINE_X86_64 = 1,
    MACHINE_X86 = 2,
    MACHINE_AARCH64 = 3,
};

/* There is a location wherever the frame changes, so each instruction has the frame of the nearest
 * location at or before it. */
enum { CODE_HAS_LINES = 1 };

/* The machine code of a sampled function, or of one piece of it. What it calls or jumps to outside
 * embedded code is named by a location at that address, or at the slot that holds the address. */
struct code {
    uint64_t address;
    module_id module;
    string_id bytes;
    uint32_t machine, flags;
};

enum {
    SOURCE_NEWER_THAN_BINARY = 1,
    SOURCE_HAS_GAPS = 2, /* an empty line may stand for one that was left out */
};

/* Whole lines around the function that the file declares on `declaration_line`. */
struct source_text {
    string_id file;
    uint32_t declaration_line, first_line;
    string_id text;
    uint32_t flags;
};

/* A notice whose kind begins with IMPORT_WARNING is about the file, and commands print it. */
#define IMPORT_WARNING "import_"
#define INCOMPLETE_NOTICE                                                  \
    IMPORT_WARNING "incomplete" /* it comes from a file that was not whole \
                                 */
#define MERGE_NOTICE "merge"
#define SELECTION_NOTICE "selection"
/* The beginning of the kinds that name processes which the recording did not cover. */
#define NOTICE_UNRECORDED "unrecorded_"
/* The beginning of the kinds that name programs whose allocations --heap could not see. */
#define NOTICE_HEAP_UNSEEN "heap_unseen_"
/* Why an empty live heap does not prove that nothing leaks. */
#define NOTICE_HEAP_EMPTY "heap_empty"
/* Why a runtime's functions were not read from its process. */
#define NOTICE_UNKNOWN_RUNTIME "unknown_runtime"
#define NOTICE_UNREADABLE_RUNTIME "unreadable_runtime"

/* Something the user should know that no table shows. The kind is a stable word for scripts. */
struct notice {
    string_id kind, text, remedy;
};

/* A text or a number about the whole profile. The last row with a key wins. */
struct fact {
    string_id key, text;
    int64_t number;
};

#define FACT_COMMAND "command" /* the command line, or the target in words */
#define FACT_HOST "host"
#define FACT_COMMIT "commit" /* of the git checkout that the program was run from */
#define FACT_KERNEL "kernel"
#define FACT_ARCH "arch"
#define FACT_RECORDER "recorder" /* the program and version that wrote the profile */
#define FACT_CPUS "cpus"
#define FACT_START_UNIX_NS "start_unix_ns"
#define FACT_START_MONOTONIC_NS "start_monotonic_ns"
#define FACT_START_TIMESTAMP_NS "start_timestamp_ns" /* of an import, by its own clock */
#define FACT_DURATION_NS "duration_ns"
#define FACT_PAUSED_NS "paused_ns"     /* the part of the duration that was not recorded */
#define FACT_LOST_OF "lost_of:"        /* then an event's name: its part of the lost samples */
#define FACT_EXIT_STATUS "exit_status" /* of a launched command; 128 + a signal */
/* A number that two profiles share if their runs took turns, so that equal numbers are a pair. */
#define FACT_PAIRED_RUNS "paired_runs"
#define FACT_STACK_COPY_BYTES "stack_copy_bytes"
#define FACT_STACK_COPIER \
    "stack_copier" /* "bpf", or "kernel" if any event used the kernel's copy */
#define FACT_NO_BPF_REASON "no_bpf_reason" /* with "kernel": a clause such as "it needs root" */
#define FACT_CHAINS_AT_SAMPLE "chains_at_sample" /* 1: BPF copied interpreters' frames */
/* How processes' arguments were recorded: "bpf" at each exec, "proc" just after it, or "none". */
#define FACT_ARGUMENTS_FROM "arguments_from"
#define FACT_AS_ROOT "as_root"               /* 1 or 0: whether root made the recording */
#define FACT_KERNEL_SAMPLED "kernel_sampled" /* 1 or 0 */
/* Where whole CPUs were denied, how to be allowed them: a clause such as "record as root (sudo)".
 */
#define FACT_RIGHTS_REMEDY "rights_remedy"
#define FACT_PER_TASK "per_task"             /* 1: each task has its own sampling timer */
#define FACT_TASKS "tasks"                   /* the threads that had such a timer, sampled or not */
#define FACT_CPU_TIME_NS "cpu_time_ns"       /* used by the target, sampled or not */
#define FACT_SYSTEM_TIME_NS "system_time_ns" /* the part of that spent in the kernel */
/* The part that --heap itself took, which has no samples. */
#define FACT_HEAP_OWN_NS "heap_own_ns"
/* 1: it lacks some allocations, so the heap's peak cannot be derived again. */
#define FACT_HEAP_IS_PARTIAL "heap_is_partial"
#define FACT_ALL_SWITCHES                                                              \
    "all_switches"             /* 1: of every task, so a CPU with none running is idle \
                                */
#define FACT_WAKEUPS "wakeups" /* 1: recorded; without them a sleep lasts until the thread runs */
#define FACT_SWITCH_CPUS "switch_cpus" /* 0: not recorded, so every thread state has CPU 0 */
#define FACT_LOST_WAIT_STACKS "lost_wait_stacks" /* taken at a switch, but never stored */
#define FACT_CODE_LIMIT_BYTES "code_limit_bytes" /* the most that was to be embedded; may be 0 */
#define FACT_SOURCE_LIMIT_BYTES "source_limit_bytes"
#define FACT_IMPORTED_FROM "imported_from" /* the importer's name */
/* For a format that counts no samples: what stands for one, such as "line". */
#define FACT_SAMPLE_IS "sample_is"

/* Whether the file that a profile was read from was whole. */
enum profile_ending {
    PROFILE_WHOLE,
    PROFILE_UNFINISHED, /* still being written, or its writer was stopped */
    PROFILE_DAMAGED,    /* a chunk failed its checksum; what precedes it was kept */
    PROFILE_GROWING,    /* unfinished, but being written and followed */
};

/* A process from its fork to its exit, through all its execs. */
struct process_node {
    uint32_t pid, reuse; /* how many earlier processes had the pid */
    uint32_t parent, subtree_end;
    process_id first_row, last_row;
    /* Each is an enum process_fact_kind. It is 0, and so is its time, if none was recorded. */
    uint32_t origin, ending;
    int64_t start, end;
    int64_t peak_rss; /* 0 if unknown */
    bool peak_is_exact;
};

struct process_image {
    uint32_t node;
    process_id next; /* of the same node, or 0 */
    int64_t start;
    string_id arguments, title; /* the title is the one that it had longest */
    uint32_t command, label;    /* among the tree's `texts` */
    bool by_exec, is_inherited, is_hidden;
};

/* Derived after loading; see process_tree.h. */
struct process_tree {
    VEC(struct process_node) nodes;   /* in preorder; node 0 is the parent of the roots */
    VEC(struct process_image) images; /* by process_id */
    struct map node_by_id;
    struct interner texts;
};

void process_tree_free(struct process_tree *tree); /* leaves it empty */

struct profile {
    struct interner strings; /* 0 is "" */

    /* The tables, from here to `display_texts`, are those of schema.h. */
    VEC(struct module) modules;
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct location) locations;
    VEC(struct stack) stacks;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct sample_label) labels;

    /* These have no row of "none". */
    VEC(struct run) runs;
    VEC(struct event) events;
    VEC(struct loss) losses;
    VEC(struct thread_state) thread_states;
    VEC(struct wakeup) wakeups;
    VEC(struct process_fact) process_facts;
    VEC(struct gauge) gauges;
    VEC(struct heap_free) frees;
    VEC(struct counter) counters;
    VEC(struct code) code;
    VEC(struct source_text) sources;
    VEC(struct notice) notices;
    VEC(struct fact) facts;

    /* Display names are the strings in this range, whose text is kept here. */
    struct interner display_texts;
    string_id display_strings_start, display_strings_end;

    struct process_tree process_tree;

    u32_vec renamed; /* locations in the order they were named again; may repeat */
    /* It was converted just now from a file of the user's, so the paths in it may be opened. */
    bool is_local_import;
    bool heap_is_derived; /* see heap.h */
    bool had_credentials; /* the file that it was read from holds some, which are masked here */
    size_t masked_process_facts; /* the first rows; a build has too many to scan them twice */
    enum profile_ending ending;
    uint64_t ending_offset; /* unless whole: the bytes of the file that were used */
    struct memo *memo;      /* unless NULL, queries keep their work there: see query/memo.h */
};

/* NULL when memory runs out. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);     /* accepts NULL */
void profile_release(struct profile **profile); /* for SCOPED */

/* About how many bytes it takes. */
size_t profile_memory(const struct profile *profile);

/* Valid until the profile is freed. */
static inline const char *profile_string(const struct profile *profile, string_id id)
{
    return profile->strings.entries.items[id].bytes;
}

static inline size_t profile_string_size(const struct profile *profile, string_id id)
{
    return profile->strings.entries.items[id].size;
}

static inline uint32_t samples_count_at(const struct samples *samples, size_t row)
{
    return samples->count ? samples->count[row] : 1;
}

/* Makes room in the event's columns. False when memory runs out. */
bool event_reserve(struct event *event, size_t rows) MUST_CHECK;
void event_free_samples(struct event *event); /* for an event that is in no profile */

/* The nanoseconds that a stored weight of 1 stands for; 0 unless the unit is one of time. */
double event_weight_ns(const struct profile *profile, const struct event *event);

bool profile_has_notice(const struct profile *profile, const char *kind);

/* NULL if the profile lacks the fact. */
const struct fact *profile_fact(const struct profile *profile, const char *key);
const char *profile_fact_text(const struct profile *profile, const char *key); /* or "" */
int64_t profile_fact_number(const struct profile *profile, const char *key, int64_t absent);

/* Whether a name that a user typed stands for the function: its display, plain or linkage name, or
 * that of a function which was folded into it. */
bool profile_function_has_name(const struct profile *profile, function_id id, const char *name);

/* The outermost frame at a location, and its function. */
frame_id profile_physical_frame(const struct profile *profile, location_id location);
function_id profile_physical_function(const struct profile *profile, location_id location);

/* An enum truncation if the location is a [truncated] marker, else 0. */
uint32_t profile_truncation(const struct profile *profile, location_id location);
bool profile_stack_is_cut(const struct profile *profile, stack_id stack); /* its root is one */
