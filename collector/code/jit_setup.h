/* What a launcher and the recorder tell each other about runtimes. */
#pragma once

#include "collector/code/jit_runtime.h"

/* Zero-initialised means that the environment was left alone. */
struct jit_setup {
    unsigned runtimes;        /* a bit for each enum runtime whose variable the launcher set */
    unsigned command_options; /* the user's own, as enum runtime_option bits */
};

/* The keys of facts. A path completes the first, and its number is how many names the file gave.
 * A runtime's name completes the second, for each one that ran. */
#define FACT_JIT_FILE "jit_file:"
#define FACT_RUNTIME "runtime:"
