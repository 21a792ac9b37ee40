/* The host of a file of records, such as a perf.data. Its processes are gone or on another machine,
 * so it has no way to reach one. It finds only files, and only those that match what the recording
 * says about them. */
#pragma once

#include "collector/host/host.h"
#include "collector/host/saved_kernel.h"

struct saved_host {
    struct host host;

    /* The reader of the file sets these as it learns them. */
    bool is_this_system;   /* the recording has this machine's name and kernel release */
    int64_t ended_unix_ns; /* no sample is later than this; 0 if unknown */
    uid_t owner;           /* of the file, or root */

    struct map id_by_path;
    VEC(struct build_id) ids; /* empty where the file lists several for a path */
    struct saved_kernel kernel;
    size_t missing_binaries;
};

/* With NULL paths the host opens no file at all, as an upload requires. */
void saved_host_init(struct saved_host *saved, const struct search_paths *paths);
void saved_host_free(struct saved_host *saved);
bool saved_host_opens_files(const struct saved_host *saved);

/* Returns false if memory runs out. */
bool saved_host_add_build_id(struct saved_host *saved, const char *path, struct build_id id)
    MUST_CHECK;
