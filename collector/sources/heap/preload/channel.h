/* A thread's end of the shared memory. It never waits: without room, a message is not sent. */
#pragma once

#include "collector/sources/heap/preload/system.h"
#include "collector/sources/heap/protocol.h"

/* Set the first three members, and zero the rest. */
struct channel {
    struct heap_area *area;
    uint32_t pid, tid;

    struct heap_chunk *chunk; /* or NULL */
    uint32_t used;
    bool is_in_reserve; /* the chunk is one of those that are kept for frees */
    uint64_t time;      /* of the latest message */
};

enum { MAX_MESSAGE_BODY = 16 << 10 };

/* Returns the present time, by which later messages are stamped. */
uint64_t channel_tick(struct channel *channel);
/* Returns room for a body of up to MAX_MESSAGE_BODY bytes, or NULL. */
void *channel_begin(struct channel *channel, enum heap_message_kind kind, size_t body_size);
/* Sends the message that was begun, whose body may have turned out smaller. */
void channel_commit(struct channel *channel, enum heap_message_kind kind, size_t position,
                    size_t body_size);
/* Does both. Returns false if there was no room. */
bool channel_send(struct channel *channel, enum heap_message_kind kind, size_t position,
                  const void *body, size_t body_size);
