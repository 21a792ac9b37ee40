/* The one table of filters and transforms. A row yields a flag of each command that reads a
 * profile, its help, a parameter of each route, and a place in the viewer's URL.
 * docs/reference/selecting.md describes them for users. */
#pragma once

#include "core/base/vec.h"

/* These classes are in the order of the table. */
enum selector_class {
    FILTERS_THREADS, /* judges a time, a thread or a CPU, so it applies to thread states too */
    FILTERS_SAMPLES, /* judges what only a sample has */
    DROPS_STACKS,    /* a transform that may leave samples out */
    RESHAPES_STACKS, /* a transform that keeps every sample */
    FILTERS_LEAVES,  /* judges the innermost frame, so it is a transform that comes last */
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_TEXT,
    OPERAND_FUNCTION,
    OPERAND_MODULE,
    OPERAND_PATH,
};

/* X(ID, name, placeholder, class, operand, help) */
/* clang-format off */
#define SELECTORS(X) \
    X(TIME, "time", "RANGE", FILTERS_THREADS, OPERAND_TEXT, \
      "Only this time: 2,3.5 in seconds from the start, @1055.2,@1056 in timestamps as `script` " \
      "prints them, 10%/2 or 20%-35%, or 03:12,03:14:30 as the time of day.") \
    X(PID, "pid", "PIDS", FILTERS_THREADS, OPERAND_TEXT, \
      "Only these processes, as in 120,130-135.") \
    X(PROCESS_ID, "process-id", "IDS", FILTERS_THREADS, OPERAND_TEXT, \
      "Only these processes of `hearth processes`, where 120.2 is the second with pid 120.") \
    X(PROCESS_TREE, "process-tree", "IDS", FILTERS_THREADS, OPERAND_TEXT, \
      "Only these processes and their descendants.") \
    X(TID, "tid", "TIDS", FILTERS_THREADS, OPERAND_TEXT, "Only these threads.") \
    X(CPU, "cpu", "CPUS", FILTERS_THREADS, OPERAND_TEXT, "Only these CPUs.") \
    X(COMM, "comm", "NAMES", FILTERS_THREADS, OPERAND_TEXT, "Only threads with these names.") \
    X(COMMS, "comms", "NAMES", FILTERS_THREADS, OPERAND_TEXT, "perf's name for --comm.") \
    X(EVENT, "event", "NAME", FILTERS_SAMPLES, OPERAND_TEXT, "Only this event.") \
    X(LABEL, "label", "KEY=VALUE", FILTERS_SAMPLES, OPERAND_TEXT, \
      "Only samples with this label. Repeat it to allow more values, or to require more keys.") \
    X(FOCUS, "focus", "FUNCTION", DROPS_STACKS, OPERAND_FUNCTION, \
      "Only stacks that contain this function, from it downward.") \
    X(FOCUS_CALLERS, "focus-callers", "FUNCTION", DROPS_STACKS, OPERAND_FUNCTION, \
      "Only stacks that contain this function, down to it.") \
    X(SUBTREE, "subtree", "PATH", DROPS_STACKS, OPERAND_PATH, \
      "Only stacks that begin with this path, as in '_start;main;parse', from its end downward.") \
    X(ENDS_WITH, "ends-with", "PATH", DROPS_STACKS, OPERAND_PATH, \
      "Only stacks that end with this path, as in 'parse;malloc'.") \
    X(DROP, "drop", "FUNCTION", DROPS_STACKS, OPERAND_FUNCTION, \
      "Leave out the stacks that contain this function.") \
    X(DSO, "dso", "NAME", DROPS_STACKS, OPERAND_MODULE, \
      "Only stacks that end in this program or library.") \
    X(NO_IDLE, "no-idle", NULL, DROPS_STACKS, OPERAND_NONE, \
      "Leave out the kernel's idle task.") \
    X(MERGE, "merge", "FUNCTION", RESHAPES_STACKS, OPERAND_FUNCTION, \
      "Count this function as part of its caller.") \
    X(FOLD_DSO, "fold-dso", "NAME", RESHAPES_STACKS, OPERAND_MODULE, \
      "Count calls within this library as part of the function by which it was entered.") \
    X(FOLD_RECURSION, "fold-recursion", "FUNCTION", RESHAPES_STACKS, OPERAND_FUNCTION, \
      "Count this function's calls of itself, even through others, as one frame.") \
    X(NO_RECURSION, "no-recursion", NULL, RESHAPES_STACKS, OPERAND_NONE, \
      "Count any function that calls itself directly as one frame.") \
    X(NO_INLINE, "no-inline", NULL, RESHAPES_STACKS, OPERAND_NONE, \
      "Count an inlined function as part of the function that it was inlined into.") \
    X(NO_KERNEL, "no-kernel", NULL, RESHAPES_STACKS, OPERAND_NONE, \
      "Count kernel frames as part of the function that entered the kernel.") \
    X(SHOW_INTERPRETER, "show-interpreter", NULL, RESHAPES_STACKS, OPERAND_NONE, \
      "Show the runtime's own frames among a script's functions. They are hidden by default.") \
    X(DSOS, "dsos", "NAMES", FILTERS_LEAVES, OPERAND_MODULE, \
      "Only what ran in these programs and libraries, after the transforms.") \
    X(SYMBOLS, "symbols", "NAMES", FILTERS_LEAVES, OPERAND_FUNCTION, \
      "Only what ran in these functions, after the transforms.")
/* clang-format on */

#define SELECTOR_ID(id, ...) SELECT_##id,
enum selector { SELECTORS(SELECTOR_ID) SELECTOR_COUNT };
#undef SELECTOR_ID

struct selector_spec {
    const char *name;
    const char *placeholder; /* for the value in --help, or NULL if it takes none */
    enum selector_class class;
    enum operand_kind operand; /* for FILTERS_LEAVES, the kind of each name in a list */
    const char *help;
};

extern const struct selector_spec selectors[SELECTOR_COUNT];

/* Returns SELECTOR_COUNT if there is none of that name. */
enum selector selector_find(const char *name);

static inline bool selector_is_transform(enum selector selector)
{
    return selectors[selector].class >= DROPS_STACKS;
}

/* One step that reshapes or drops stacks. tree/reshape.h carries it out. */
struct transform {
    enum selector kind;
    const char *operand; /* borrowed; "" if the kind takes none */
    bool is_optional;    /* a name that the profile lacks matches nothing, and is no error */
};

typedef VEC(struct transform) transform_list;

bool transforms_drop_samples(const transform_list *transforms);
bool transforms_show_interpreter(const transform_list *transforms);
