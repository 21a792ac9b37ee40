/* The runtimes whose generated code hearth knows: how to tell them, and what makes them name it. */
#pragma once

#include "core/base/macros.h"

enum runtime { RUNTIME_OTHER, RUNTIME_NODE, RUNTIME_JAVA, RUNTIME_PYTHON, RUNTIME_COUNT };

struct runtime_traits {
    const char *name, *module_name;
    const char *variable, *setup; /* what a launcher puts at the front of which variable */
};

extern const struct runtime_traits runtimes[RUNTIME_COUNT];

#define PERF_MAP_FOLDER "/tmp"
#define PERF_MAP_PATH PERF_MAP_FOLDER "/perf-%u.map"

/* The pid in a file's name, or 0 if it is not that of a perf map, or a jitdump, or V8's log. */
uint32_t pid_of_perf_map(const char *name);
uint32_t pid_of_jitdump(const char *name);
uint32_t pid_of_v8_log(const char *name);

/* The runtime that a mapped file is, or is the core of. */
enum runtime runtime_of_file(const char *path);
/* The runtime that gives its code such a name, for one whose file is called something else. */
enum runtime runtime_of_code_name(const char *name);

enum runtime_option {
    OPTION_OWN_MAP = 1, /* the user asked for a perf map */
    OPTION_OWN_LOG = 2, /* or for V8's log */
    OPTION_WHOLE_STACKS = 4,
    OPTION_NO_FRAME_POINTER = 8, /* which overrides the set-up's */
    OPTIONS_KNOWN = 16,          /* the command line and the environment have been read */
};

static inline bool options_give_whole_stacks(unsigned options)
{
    return (options & (OPTION_WHOLE_STACKS | OPTION_NO_FRAME_POINTER)) == OPTION_WHOLE_STACKS;
}

/* The options in a command line or in a runtime's variable, with spaces between the words. */
unsigned runtime_options_in(const char *text);
