/* Reads the library's messages from all chunks in the order of time, and gives each allocation the
 * stack and the chain that earlier messages have built up. One thread uses it. */
#pragma once

#include "collector/sources/heap/protocol.h"
#include "core/base/map.h"
#include "core/base/vec.h"

struct chunk_cursor {
    uint32_t offset, end; /* of the next message, and of what is committed */
    bool is_full, is_queued;
    struct heap_message head; /* a copy of the next message's header, while it is queued */
};

struct writer_state {
    uint32_t tid;
    uint32_t chunk;     /* the latest that it wrote to, or MAP_ABSENT */
    VEC(uint8_t) stack; /* its end is the stack's */
    VEC(struct chain_frame) frames;
};

/* Set the first two members, and zero the rest. */
struct message_reader {
    struct heap_area *area;
    uint32_t chunk_count;

    VEC(struct chunk_cursor) cursors; /* by chunk */
    u32_vec queue;                    /* chunks with a message, as a heap by its time */
    uint64_t scanned_at;
    VEC(struct writer_state) writers;
    struct map writer_by_tid;
    uint64_t malformed;
    bool lacks_memory;
};

/* It is valid until the reader is next used. */
struct heap_event {
    enum heap_message_kind kind;
    uint64_t time;
    uint32_t pid, tid;
    union {
        struct heap_start start;
        struct heap_release release;
        struct heap_allocation allocation;
    };
    const uint8_t *stack;
    size_t stack_size;
    const struct chain_frame *frames;
};

/* Takes the next event from before `until`. Returns false if there is none yet. One whose thread
 * was held up as it wrote may come after later ones. */
bool message_reader_next(struct message_reader *reader, uint64_t until, struct heap_event *event);
/* Frees the chunk of a thread that has exited or called exec, once its events have been taken. */
void message_reader_end_thread(struct message_reader *reader, uint32_t tid);
void message_reader_free(struct message_reader *reader);
