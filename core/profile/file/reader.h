/* Decodes a .hearth file from bytes that may arrive in pieces of any size, so that the same code
 * reads a whole file, a pipe, and a recording that is still growing. After every call the profile
 * holds the whole chunks seen so far, every id in it is valid, and its `ending` says whether that
 * was the whole file. Credentials are masked as they are read. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

struct file_reader;

/* Whether the bytes begin with the .hearth magic number. */
bool is_hearth_file(const void *bytes, size_t size);

/* The profile must be new and must outlive the reader. NULL when memory runs out. */
struct file_reader *file_reader_new(struct profile *profile);
void file_reader_free(struct file_reader *reader); /* accepts NULL */

/* For a file that was itself compressed: the limit of expansion.h then follows from this size,
 * which is what has been read of it so far. */
void file_reader_set_packed_size(struct file_reader *reader, uint64_t size);

/* Fails on a foreign file, a newer version, a chunk whose checksum holds but whose contents are
 * wrong, a file past the limit of expansion.h, and lack of memory. A failed checksum is no failure:
 * the profile ends there, as PROFILE_DAMAGED, and later bytes are ignored. */
bool file_reader_feed(struct file_reader *reader, const void *bytes, size_t size, struct error *err)
    MUST_CHECK;
/* Call when no more bytes will come. Fails if the file ended before its first event. */
bool file_reader_end(const struct file_reader *reader, struct error *err) MUST_CHECK;
