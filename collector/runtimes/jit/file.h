/* Follows a perf map or a jitdump while its runtime appends to it, or rewrites it. */
#pragma once

#include "collector/runtimes/jit/parser.h"

/* How far the file has been read, and a hash of the bytes before that point, which distinguishes
 * an append from a rewrite. */
struct jit_bookmark {
    uint64_t offset, hash;
};

/* Set `format`, and `fd` to -1, in a zeroed one. */
struct jit_file {
    const struct jit_format *format;
    int fd;
    bool used; /* the process has written to it */
    struct jit_bookmark bookmark;
    struct buffer unparsed;
    struct jit_parser parser;
    int64_t written;    /* when it was last written */
    uint64_t read_time; /* the table has all that was written before this */
};

/* A reading of the cycle counter, for jit_file_read to measure its rate from. */
struct jit_clock jit_clock_now(void);

/* Parses what is new. What was written before `born`, on CLOCK_MONOTONIC, is another process's and
 * is skipped. Without a descriptor it only updates `read_time`. */
void jit_file_read(struct jit_file *file, int64_t born, const struct jit_clock *origin);
/* For a map whose process is of another time or machine: the last entry for an address counts. */
void jit_file_read_untimed(struct jit_file *file);
/* Keeps the table. If the writer has ended, an unfinished entry is a fault. */
void jit_file_close(struct jit_file *file, bool writer_ended);
void jit_file_free(struct jit_file *file);

const char *jit_file_first_name(const struct jit_file *file); /* or "" */

/* Returns the code that was at an address at that time, or NULL. */
const struct jit_symbol *jit_file_find(const struct jit_file *file, uint64_t address,
                                       uint64_t time);
