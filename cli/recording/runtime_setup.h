/* Turns on, through the environment of a launched command, what Node, Java and Python need to name
 * their code. The environment also reaches the runtimes that scripts and build tools start. */
#pragma once

#include "cli/base/account.h"
#include "collector/code/jit_setup.h"
#include "core/profile/profile.h"

/* Zero-initialised means that the environment is left alone. */
struct runtime_setup {
    struct jit_setup chosen;
    char node_obstacle[160]; /* why Node would suffer from it, as a clause; or "" */
};

/* `account` is the one that will run the command, or NULL. */
void runtime_setup_choose(struct runtime_setup *setup, char **command,
                          const struct account *account);
/* Changes this process's environment: for the child, just before its exec. */
void runtime_setup_apply(const struct runtime_setup *setup);
/* Says what was done for each runtime that ran in the finished profile. */
void runtime_setup_say(const struct runtime_setup *setup, const struct profile *profile);
