/* Reading a file that may be hostile, in a process that has no other job. */
#pragma once

#include "cli/base/args.h"
#include "core/profile/profile.h"

#define DEFAULT_UNTRUSTED_MEMORY (UINT64_C(4) << 30)
#define MIN_UNTRUSTED_MEMORY (UINT64_C(128) << 20)

extern const struct option_spec untrusted_options[];

struct untrusted {
    bool is_on, needs_stacks;
    uint64_t memory_bytes;
    int64_t cpu_ns;
};

bool untrusted_parse(struct untrusted *untrusted, const struct args *args, struct error *err)
    MUST_CHECK;
/* Permanently limits this process's memory, CPU time and file sizes. It then loads the file without
 * opening any path in it. Returns NULL on failure; an error about "-" does not name it. */
struct profile *untrusted_load(const struct untrusted *untrusted, const char *path,
                               struct error *err);
/* For --resident: tells the server that the last file is done, and waits for the next. Returns
 * false once the server has gone. */
bool untrusted_await_file(bool has_converted);
/* Returns the exit status for a failure, which tells a server its cause
 * (server/profiles/conversion.h). If a limit was the cause, it rewords the error. */
int untrusted_exit_status(const struct untrusted *untrusted, struct error *err);
