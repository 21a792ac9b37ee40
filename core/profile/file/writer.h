/* Encodes a growing profile as a .hearth file. Each call appends, to a buffer, the bytes for what
 * the profile gained since the last; after any call, the bytes so far are a valid file. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/profile/profile.h"

struct file_writer;

/* The profile must outlive the writer. NULL when memory runs out. */
struct file_writer *file_writer_new(const struct profile *profile);
void file_writer_free(struct file_writer *writer); /* accepts NULL */

/* After a failure the writer can only be freed. */
bool file_writer_flush(struct file_writer *writer, struct buffer *out, struct error *err)
    MUST_CHECK;
/* Flushes, then marks the file as whole. */
bool file_writer_finish(struct file_writer *writer, struct buffer *out, struct error *err)
    MUST_CHECK;
/* Call after emptying the flushed samples, thread states and wake-ups, as a recorder does to keep
 * its memory level. */
void file_writer_forget_timed_rows(struct file_writer *writer);
/* Call after emptying the flushed stacks too. Those that are added from now on follow them in the
 * file, which may then have one stack in several rows. */
void file_writer_forget_stacks(struct file_writer *writer);

/* The whole profile as one finished file. */
bool profile_encode(const struct profile *profile, struct buffer *out, struct error *err)
    MUST_CHECK;
