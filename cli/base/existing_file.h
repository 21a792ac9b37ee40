/* What is already at the path of an output, so that a command can avoid losing it. */
#pragma once

#include "core/base/error.h"

#include <limits.h>
#include <sys/stat.h>

enum file_content {
    CONTENT_NONE, /* the file is missing or empty, or is not a regular file */
    CONTENT_HEARTH,
    CONTENT_PERF_DATA,
    CONTENT_PROGRAM, /* an ELF file, or an executable script */
    CONTENT_OTHER,   /* also a file that cannot be read */
};

enum file_content file_content(const char *path);

static inline bool content_is_recording(enum file_content content)
{
    return content == CONTENT_HEARTH || content == CONTENT_PERF_DATA;
}

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A recorder holds an exclusive flock on its file until it has finished. */
bool file_is_being_recorded(const char *path);
/* Sets EEXIST and the message for such a file. Returns false. */
bool explain_being_recorded(const char *path, struct error *err);

/* These fail with EEXIST and a complete message. */

/* Refuses an output that is a program or is being recorded. */
bool check_output_path(const char *path, struct error *err) MUST_CHECK;
/* Refuses a recorded profile as the place for something that is not one. */
bool refuse_replacing_recording(const char *path, struct error *err) MUST_CHECK;
/* Refuses an output that the command, which may be NULL, would use. */
bool refuse_file_of_command(const char *path, char *const *command, struct error *err) MUST_CHECK;

/* Whether the file is the command's program or standard input, or is named in its arguments. */
bool command_uses_file(char *const *command, const char *path);

struct sibling_path {
    char text[PATH_MAX + 32];
};

/* The path plus the suffix, or plus SUFFIX.1, SUFFIX.2 and so on: the first that is free or holds a
 * finished profile, which may be replaced. Files of the command, which may be NULL, are skipped. */
struct sibling_path backup_path(const char *path, const char *suffix, char *const *command);
/* The same, but it is always the first name that is free. */
struct sibling_path unused_path(const char *path, const char *suffix);

/* Creates a file to be renamed to `target` once it is complete, owned by the user behind sudo.
 * `target` is set to `path`, or to the file that it points to if it is a symbolic link. Returns -1,
 * with errno set and `temporary` empty, on failure. */
int open_temporary_beside(const char *path, char target[PATH_MAX], struct sibling_path *temporary);
