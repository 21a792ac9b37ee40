/* A thread that sends the spool's segments to the server, oldest first. It tries each until the
 * server has it or refuses it for good. The server knows a segment by its ID, so a repeat is
 * harmless. */
#pragma once

#include "cli/agent/spool.h"
#include "cli/remote/remote.h"

struct sender;

/* The thread takes over the remote. Returns NULL on failure. */
struct sender *sender_start(struct spool *spool, struct remote *remote, const struct args *args,
                            struct error *err);
/* Call it after adding a segment. */
void sender_wake(struct sender *sender);
/* From now on it pauses only briefly, and ends once all is sent or a few tries have failed. */
void sender_finish(struct sender *sender);
bool sender_has_ended(const struct sender *sender);
/* Cancels a request that is in progress. Accepts NULL. */
void sender_free(struct sender *sender);
