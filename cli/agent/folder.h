/* The files of an agent's folder, whose names core/history/folder.h defines. A segment that needs
 * no more sending is read-only. The file .agent is locked by the running agent, and has the number
 * of dropped segments that no segment reports yet. */
#pragma once

#include "core/history/folder.h"

/* Start from AGENT_FOLDER_NONE. */
struct agent_folder {
    const char *path;
    int fd, state_fd;
};

#define AGENT_FOLDER_NONE ((struct agent_folder){ .fd = -1, .state_fd = -1 })

/* Creates it if it is missing. Fails if another agent has it. */
bool agent_folder_open(struct agent_folder *folder, const char *path, struct error *err) MUST_CHECK;
void agent_folder_close(struct agent_folder *folder);

int64_t agent_folder_dropped(const struct agent_folder *folder);
/* It needs no free space. */
void agent_folder_set_dropped(const struct agent_folder *folder, int64_t count);

/* These three set errno on failure. */

/* On success the file would survive a power cut. On failure nothing is left of it. */
bool agent_folder_write(const struct agent_folder *folder, const struct segment_file *file,
                        const struct buffer *bytes) MUST_CHECK;
bool agent_folder_read(const struct agent_folder *folder, const struct segment_file *file,
                       struct buffer *bytes) MUST_CHECK;
bool agent_folder_inspect(const struct agent_folder *folder, const struct segment_file *file,
                          uint64_t *size, bool *is_settled) MUST_CHECK;

/* If it fails, the segment is sent again after a restart, which does no harm. */
void agent_folder_settle(const struct agent_folder *folder, const struct segment_file *file);
void agent_folder_delete(const struct agent_folder *folder, const struct segment_file *file);
