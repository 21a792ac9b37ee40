#include "collector/live/mailbox.h"

#include "core/base/io.h"

void mailbox_put(struct mailbox *mailbox, struct profile *profile)
{
    pthread_mutex_lock(&mailbox->lock);
    while (mailbox->profile && mailbox->state == MAILBOX_OPEN)
        pthread_cond_wait(&mailbox->changed, &mailbox->lock);
    if (mailbox->state == MAILBOX_OPEN)
        mailbox->profile = profile;
    else
        profile_free(profile);
    pthread_cond_broadcast(&mailbox->changed);
    pthread_mutex_unlock(&mailbox->lock);
}

struct profile *mailbox_take(struct mailbox *mailbox, int wait_ms, enum mailbox_state *state)
{
    int64_t deadline = monotonic_ns() + wait_ms * NS_PER_MS;
    struct timespec until = { deadline / NS_PER_SECOND, deadline % NS_PER_SECOND };
    pthread_mutex_lock(&mailbox->lock);
    while (!mailbox->profile && mailbox->state == MAILBOX_OPEN &&
           pthread_cond_clockwait(&mailbox->changed, &mailbox->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    struct profile *profile = mailbox->profile;
    mailbox->profile = NULL;
    *state = mailbox->state;
    pthread_cond_broadcast(&mailbox->changed);
    pthread_mutex_unlock(&mailbox->lock);
    return profile;
}

void mailbox_close(struct mailbox *mailbox, enum mailbox_state state)
{
    pthread_mutex_lock(&mailbox->lock);
    if (mailbox->state == MAILBOX_OPEN)
        mailbox->state = state;
    pthread_cond_broadcast(&mailbox->changed);
    pthread_mutex_unlock(&mailbox->lock);
}
