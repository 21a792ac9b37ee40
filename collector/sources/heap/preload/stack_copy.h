/* Sends a thread's own stack. One allocation mostly has the stack of the last, so it keeps a copy
 * of what the recorder has, and sends only the lines that differ. */
#pragma once

#include "collector/sources/heap/preload/channel.h"

/* Set the first two members, and zero the rest. `end` is just above the outermost frame. */
struct stack_copy {
    uintptr_t end;
    bool has_gap_below; /* it is the main thread's, so nothing else can adjoin it */
    size_t readable;    /* this much below `end` is known to be the thread's stack */
    size_t unreadable;  /* this far below it is a gap; 0 if none was found */
    uint64_t *sent;     /* NULL until it is needed */
    size_t sent_size;   /* how much below `end` it has */
    bool keeps_nothing;
};

/* Sends the stack from `sp` upward, and returns its size. Returns false if there was no room. */
bool stack_copy_send(struct stack_copy *copy, struct channel *channel, uintptr_t sp, size_t *size);
/* For a thread that exits. Its later stacks are sent whole. */
void stack_copy_free(struct stack_copy *copy);
