/* Cuts a recording into segments, without stopping it. Each is a whole profile, and begins at the
 * nanosecond at which the one before it ends.
 *
 * The recorder builds one working profile. At a cut, its samples and states are copied to a new
 * profile, together with what they refer to, and then everything but its names is emptied. The
 * names (strings, modules, functions, frames and locations) stay, since the caches of binaries and
 * runtimes refer to them. Once they have outgrown what a segment needs, they are emptied too, and
 * are found again from the files that are still open.
 *
 * All of this runs on the ingest thread. */
#pragma once

#include "collector/live/mailbox.h"
#include "collector/live/rotation_options.h"
#include "collector/live/unrecorded.h"
#include "collector/services/labeller.h"

/* They must outlive the rotation. */
struct rotation_parts {
    struct builder *builder;
    struct ingest *ingest;
    struct unrecorded *unrecorded;
    struct labeller *labeller; /* or NULL */
    int64_t origin;            /* the record time that is 0 in the working profile */
};

struct rotation;

/* The profile must have its events, and the facts that every segment is to have. Returns NULL if
 * memory runs out. */
struct rotation *rotation_new(const struct rotation_options *options, struct rotation_parts parts);
void rotation_free(struct rotation *rotation); /* accepts NULL */

/* Where the segments go. It fails if memory runs out. Any thread may use it. */
struct mailbox *rotation_mailbox(struct rotation *rotation);

/* Cuts at the record time `time` if a segment is due. Exactly the records before that time must
 * have been ingested. */
void rotation_poll(struct rotation *rotation, int64_t time);
/* After the last record, makes the last segment and closes the mailbox. */
void rotation_finish(struct rotation *rotation, int64_t time);
