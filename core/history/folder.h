/* An agent's folder: segments as files, whose names say when they were recorded. Files appear by
 * rename when they are whole, and the oldest may be deleted at any moment. */
#pragma once

#include "core/base/vec.h"
#include "core/history/segment.h"

struct segment_file {
    int64_t start; /* in Unix nanoseconds */
    int64_t duration_ms;
    struct segment_id id;
};

struct segment_file_name {
    char text[96];
};

/* START-DURATION-ID.hearth. The start has 20 digits, so names sort by time. */
struct segment_file_name segment_file_name(const struct segment_file *file);
/* Returns false for any other name. */
bool segment_file_parse(struct segment_file *file, const char *name);
/* It holds all the file's samples, although the name's duration is rounded. */
struct period segment_file_period(const struct segment_file *file);

typedef VEC(struct segment_file) segment_file_list;

/* Fills an empty list with the segments of an open folder, oldest first. It opens no file, and any
 * thread may call it with the same descriptor. */
bool segment_folder_list(int folder, segment_file_list *files, struct error *err) MUST_CHECK;

/* Returns NULL on failure: with ENOENT if the file has been deleted, and EBADMSG if it is not
 * whole. The profile has no display names. */
struct profile *segment_folder_load(int folder, const struct segment_file *file, struct error *err);
