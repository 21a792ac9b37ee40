/* The agent's finished segments, in the order in which they were made, within a limit of size. They
 * are files, or are held in memory if there is no folder or its disk is full. One thread adds them,
 * and another sends them. It prints its own problems.
 *
 * Each segment that is lost before it was sent is counted in one later segment. If that is lost
 * too, its count passes on. */
#pragma once

#include "cli/agent/complaint.h"
#include "cli/agent/folder.h"

#include <pthread.h>

struct spooled {
    struct segment_file file;
    bool is_settled; /* the server has it, or will never take it */
    uint64_t size;
    uint8_t *bytes; /* NULL if it is a file */
};

/* Start from SPOOL_NONE. The members are private. */
struct spool {
    pthread_mutex_t lock;
    struct agent_folder folder;
    bool is_for_server;
    uint64_t disk_limit, memory_limit, disk_used, memory_used;
    VEC(struct spooled) segments;
    struct segment_id in_flight; /* empty if there is none */
    int64_t unreported_drops, drops;
    struct complaint about_disk, about_drops, about_limit;
};

#define SPOOL_NONE ((struct spool){ PTHREAD_MUTEX_INITIALIZER, AGENT_FOLDER_NONE })

/* `path` may be NULL. The segments that an earlier agent left there come first. */
bool spool_open(struct spool *spool, const char *path, uint64_t limit, bool is_for_server,
                struct error *err) MUST_CHECK;
void spool_close(struct spool *spool);

/* Returns the number of drops that the next segment is to report. */
int64_t spool_unreported_drops(struct spool *spool);
/* Adds a segment that reports `drops`. Returns false if memory runs out. */
bool spool_add(struct spool *spool, const struct segment_file *file, const struct buffer *bytes,
               int64_t drops) MUST_CHECK;

enum delivery { DELIVERED, DELIVERY_REFUSED, DELIVERY_FAILED };

/* Fills an empty buffer with the oldest unsent segment, which is not deleted until the call of
 * spool_end_delivery. Returns false if there is none. */
bool spool_begin_delivery(struct spool *spool, struct segment_file *file, struct buffer *bytes);
void spool_end_delivery(struct spool *spool, enum delivery result);

struct spool_counts {
    int64_t unsent_files, unsent_in_memory, drops;
};

struct spool_counts spool_count(struct spool *spool);
