/* Follows a perf map or a jitdump while its runtime appends to it, or writes it anew. */
#pragma once

#include "collector/symbols/jit_formats.h"

#include <sys/stat.h>

/* How far a file went, and what it ended with there, which tells an append from a rewrite. */
struct jit_bookmark {
    uint64_t offset, hash;
};

/* Start from { .fd = -1 }, with `is_dump` for a jitdump. */
struct jit_file {
    int fd;
    bool is_dump;
    bool used; /* the process has written to it */
    struct jit_bookmark bookmark;
    struct buffer unparsed;
    struct jit_parser parser;
    int64_t written;    /* when it last was */
    uint64_t read_time; /* the table has all that was written before this */
};

/* Whether a file was last written before a time on CLOCK_MONOTONIC. */
bool jit_file_predates(const struct stat *info, int64_t time);

/* A reading of the cycle counter, for jit_file_read to measure its rate from. */
struct jit_clock jit_clock_now(void);

/* Parses what is new. What was written before `born`, on CLOCK_MONOTONIC, is another process's and
 * is passed over. Without a descriptor it only notes the time. */
void jit_file_read(struct jit_file *file, int64_t born, const struct jit_clock *origin);
/* For a map whose process is of another time or machine: the last entry for an address counts. */
void jit_file_read_untimed(struct jit_file *file);
/* Keeps the table. If the writer has ended, an unfinished entry is a fault. */
void jit_file_close(struct jit_file *file, bool writer_ended);
void jit_file_free(struct jit_file *file);

const char *jit_file_first_name(const struct jit_file *file); /* or "" */

/* The piece at an address and time, or NULL. */
const struct jit_piece *jit_file_find(const struct jit_file *file, uint64_t address, uint64_t time);
