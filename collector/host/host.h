/* The machine that a recording's processes run on: their binaries, files and memory, and the
 * kernel's symbols. Code that turns records into a profile reaches all of these through a host, and
 * never learns whether the host is this machine now (live_host.h), a machine that a perf.data
 * describes (saved_host.h) or a test's own.
 *
 * Every request about a process can fail: it may have exited or be off limits, and a host may have
 * no processes at all. What a process returns is untrusted, and is newer than the sample in hand.
 * One thread at a time uses a host. */
#pragma once

#include "collector/proc/maps.h"
#include "collector/symbols/kernel_symbols.h"
#include "collector/symbols/search/debug_files.h"
#include "core/profile/builder.h"

/* An implementation has this as its first member. */
struct host {
    const struct host_ops *ops;
    const struct search_paths *paths; /* where the user keeps binaries and debug files */
};

/* Processes */

struct process_info {
    bool running;
    uint32_t inner_pid;   /* its pid in its own namespace */
    uint64_t start_ticks; /* distinguishes it from a later process with the same pid */
    int64_t start_ns;     /* the same moment on CLOCK_MONOTONIC */
};

/* The formats are those of /proc/PID/cmdline, environ and maps, and a path. */
enum process_text {
    PROCESS_COMMAND_LINE,
    PROCESS_ENVIRONMENT,
    PROCESS_MAPS,
    PROCESS_WORKING_FOLDER,
};

/* Returns false if there is no such process. */
bool host_process_info(struct host *host, uint32_t pid, struct process_info *info);
/* Replaces the buffer's contents. Returns false if the text cannot be read. */
bool host_read_text(struct host *host, uint32_t tid, enum process_text which, struct buffer *text);
/* Replaces the list with all mappings of the thread's process. Returns false if it has none. */
bool host_read_maps(struct host *host, uint32_t tid, struct maps *maps);
/* Returns how many bytes were read, which is fewer than `size` at the first unreadable page. */
size_t host_read_memory(struct host *host, uint32_t tid, uint64_t address, void *bytes,
                        size_t size);
/* If hearth may not read the thread's memory, appends a sentence that says how to be allowed. */
void host_explain_denied_memory(struct host *host, uint32_t tid, struct buffer *advice);
/* Passes on the thread names and code mappings of a process, as the records that the kernel would
 * have sent, with those of its program first. Adds a notice if the user could make an unreadable
 * process readable. */
void host_scan_process(struct host *host, uint32_t pid, struct builder *builder, record_sink *sink,
                       void *context);

/* Files as a process sees them */

/* Returns the thread's root folder and rights, which last until they are released, or NULL. */
const struct file_view *host_file_view(struct host *host, uint32_t tid);
/* Releases each view whose address is not a key of the map. A view keeps its root mounted. */
void host_release_views(struct host *host, const struct map *used);
/* Opens a regular file with the view's root and rights. Returns a descriptor, or -1 with errno
 * set. That is ENOTSUP if the host has none of its processes' files. */
int host_open_file(struct host *host, const struct file_view *view, const char *path);

struct perf_map_file {
    int fd; /* -1 if there is no trustworthy file */
    /* The process may still be writing it, and its times are comparable with those of samples. */
    bool is_timed;
};

/* Opens /tmp/perf-PID.map. Anyone can put a file there, so its owner is checked. `first_uid` is the
 * process's user before any setuid. */
struct perf_map_file host_open_perf_map(struct host *host, const struct file_view *view,
                                        const char *path, uid_t first_uid);

/* Binaries */

struct mapped_binary {
    struct mapping_record mapping; /* its path is without the kernel's " (deleted)" */
    uint32_t tid;                  /* of a thread that maps it */
    const struct file_view *view;  /* that thread's, or NULL */
};

struct binary_result {
    struct build_id build_id; /* the best known, even if the file is not open */
    /* If the file is not open: why, as a phrase, and what to do. Returns NULL if there is nothing
     * to say. */
    const char *problem, *advice;
};

/* Call it as soon as a binary is mapped. If the file could be deleted before it is sampled, the
 * host opens it now. */
void host_pin_binary(struct host *host, const struct mapped_binary *binary, struct elf_file *file);
/* Whether another mapping with the same identity can share what host_pin_binary produced. */
bool host_can_share_binary(struct host *host, const struct elf_file *file);
/* Call it when the binary is first sampled, with the same file. The file is open afterwards only if
 * it is the one that was mapped. */
struct binary_result host_open_binary(struct host *host, const struct mapped_binary *binary,
                                      struct elf_file *file, struct builder *builder);

/* The kernel */

/* Fills the empty table, or leaves it empty and adds a notice. */
void host_load_kernel_symbols(struct host *host, struct kernel_symbols *symbols,
                              struct builder *builder);
/* Looks up a sampled address, given the table that the host loaded. */
struct kernel_place
host_find_kernel_address(struct host *host, const struct kernel_symbols *symbols, uint64_t address);
/* Takes a RECORD_KERNEL_MAPPING or a RECORD_KERNEL_SYMBOL, which can change later lookups. */
void host_add_kernel_record(struct host *host, const struct record *record);

/* Each member implements the function of the same name above. A host leaves out what it cannot do,
 * and such a request then finds nothing. */
struct host_ops {
    bool (*process_info)(struct host *, uint32_t pid, struct process_info *);
    bool (*read_text)(struct host *, uint32_t tid, enum process_text, struct buffer *);
    size_t (*read_memory)(struct host *, uint32_t tid, uint64_t address, void *bytes, size_t size);
    void (*explain_denied_memory)(struct host *, uint32_t tid, struct buffer *);
    void (*scan_process)(struct host *, uint32_t pid, struct builder *, record_sink *, void *);

    const struct file_view *(*file_view)(struct host *, uint32_t tid);
    void (*release_views)(struct host *, const struct map *used);
    int (*open_file)(struct host *, const struct file_view *, const char *path);
    struct perf_map_file (*open_perf_map)(struct host *, const struct file_view *, const char *path,
                                          uid_t first_uid);
    /* How to supply a missing perf map, if a runtime's advice about its flags does not apply. */
    const char *perf_map_advice;

    void (*pin_binary)(struct host *, const struct mapped_binary *, struct elf_file *);
    bool (*can_share_binary)(struct host *, const struct elf_file *); /* always, if left out */
    struct binary_result (*open_binary)(struct host *, const struct mapped_binary *,
                                        struct elf_file *, struct builder *);

    void (*load_kernel_symbols)(struct host *, struct kernel_symbols *, struct builder *);
    /* If it is left out, addresses are looked up in the table as they are. */
    struct kernel_place (*find_kernel_address)(struct host *, const struct kernel_symbols *,
                                               uint64_t address);
    void (*add_kernel_record)(struct host *, const struct record *);
};
