/* Sends the chain of an interpreter's frames, once the recorder has said where it is. An allocation
 * may come while the chain is being changed, so the kernel does all the reading. */
#pragma once

#include "collector/sources/heap/preload/channel.h"

/* `thread` caches the address of the interpreter's state for the calling thread, and starts as 0.
 * Sets the allocation's fields about the chain. Returns false if there was no room. */
bool chain_copy_send(struct channel *channel, const struct chain_layout *layout, uint64_t *thread,
                     struct heap_allocation *allocation);
