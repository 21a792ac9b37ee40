/* Writes the stretches of each thread's life to the profile: as thread states, and as the rows of
 * off-cpu and wall-time. */
#pragma once

#include "core/profile/builder.h"

/* A state, or a part of one. If the thread was running, the stack is that of a sample at its end,
 * which stands for `period` nanoseconds; without one, `period` is 0. */
struct stretch {
    struct thread_state state;
    int64_t period;
    bool begins_wait, is_paused;
};

/* One thread's. Zero-initialised means empty. */
struct account {
    struct thread_state unwritten;      /* may still grow; of kind 0 if there is none */
    VEC(struct thread_state) unsampled; /* running since the last sample, from `oldest` on */
    size_t oldest;
    int64_t unsampled_ns;
    int64_t credit; /* what its samples stand for, less what they were charged */
};

struct ledger {
    struct builder *builder;
    bool wall;
    uint32_t off_cpu, wall_time;  /* events */
    int64_t leeway_periods;       /* how far a thread's credit may stray from 0 */
    int64_t period;               /* of the latest sample */
    struct map runnable_by_stack; /* the same stack with RUNNABLE_NAME on top */
    stack_id unseen_wait, unseen_run, gap;
};

/* With `wall`, adds the two events. */
void ledger_open(struct ledger *ledger, struct builder *builder, bool wall);
void ledger_free(struct ledger *ledger);

/* Each stretch of an account must begin where the last one ended. */
void ledger_add(struct ledger *ledger, struct account *account, const struct stretch *stretch);
/* Writes the state so far. Running time goes on waiting for the sample that will explain it. */
void ledger_flush(struct ledger *ledger, struct account *account);
/* Writes all that is left, and empties the account. */
void ledger_close(struct ledger *ledger, struct account *account);
void account_free(struct account *account);
