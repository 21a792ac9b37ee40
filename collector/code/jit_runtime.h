/* The runtimes whose generated code hearth knows: how to tell them and their options. */
#pragma once

#include "core/base/macros.h"

enum runtime {
    RUNTIME_OTHER,
    RUNTIME_NODE,
    RUNTIME_JAVA,
    RUNTIME_PYTHON,
    RUNTIME_DOTNET,
    RUNTIME_COUNT
};

struct runtime_traits {
    const char *name, *module_name;
};

extern const struct runtime_traits runtimes[RUNTIME_COUNT];

#define PERF_MAP_PATH "/tmp/perf-%u.map"

/* The keys of facts. A path completes the first, and its number is how many names the file gave.
 * A runtime's name completes the second, for each one that ran. */
#define FACT_JIT_FILE "jit_file:"
#define FACT_RUNTIME "runtime:"

/* The pid in a file's name, or 0 if it is not that of a jitdump. */
uint32_t pid_of_jitdump(const char *name);

/* The runtime that a mapped file is, or is the core of. */
enum runtime runtime_of_file(const char *path);
/* The runtime that gives its code such a name, for one whose file is called something else. */
enum runtime runtime_of_code_name(const char *name);

enum runtime_option {
    OPTION_MAP_AT_EXIT = 1,
    OPTION_WHOLE_STACKS = 2,
    OPTION_NO_FRAME_POINTER = 4, /* which may override the one above */
    OPTIONS_KNOWN = 8,           /* the command line and the environment have been read */
};

static inline bool options_give_whole_stacks(unsigned options)
{
    return (options & (OPTION_WHOLE_STACKS | OPTION_NO_FRAME_POINTER)) == OPTION_WHOLE_STACKS;
}

/* The options in a command line or in a runtime's variable, with spaces between the words. */
unsigned runtime_options_in(const char *text);
