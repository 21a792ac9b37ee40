/* Reading a file that may be hostile, in a process that has no other job. */
#pragma once

#include "cli/base/args.h"
#include "core/profile/profile.h"

#define USUAL_UNTRUSTED_MEMORY (UINT64_C(4) << 30)
#define LEAST_UNTRUSTED_MEMORY (UINT64_C(128) << 20)

extern const struct option_spec untrusted_options[];

struct untrusted {
    bool is_on, needs_stacks;
    uint64_t memory_bytes;
    int64_t cpu_ns;
};

bool untrusted_parse(struct untrusted *untrusted, const struct args *args, struct error *err)
    MUST_CHECK;
/* Limits this process's memory, CPU time and file sizes for good. It then loads the file without
 * opening any path in it. NULL on failure; an error about "-" does not name it. */
struct profile *untrusted_load(const struct untrusted *untrusted, const char *path,
                               struct error *err);
/* If a limit caused the failure, rewords it as a server expects (server/profiles/conversion.h). */
void untrusted_explain(const struct untrusted *untrusted, struct error *err);
