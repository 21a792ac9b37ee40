/* Passes profiles from one thread to another, one at a time. */
#pragma once

#include "core/profile/profile.h"

#include <pthread.h>

enum mailbox_state { MAILBOX_OPEN, MAILBOX_CLOSED, MAILBOX_FAILED };

/* Start from MAILBOX_INIT, and free the profile at the end. */
struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct profile *profile;
    enum mailbox_state state;
};

#define MAILBOX_INIT ((struct mailbox){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER })

/* Waits until the previous one is taken. If the mailbox is not open, it frees the profile. */
void mailbox_put(struct mailbox *mailbox, struct profile *profile);
/* Returns NULL if nothing came within the time, or if nothing more will. */
struct profile *mailbox_take(struct mailbox *mailbox, int wait_ms, enum mailbox_state *state);
/* Either side may call it. The first call sets the state. */
void mailbox_close(struct mailbox *mailbox, enum mailbox_state state);
