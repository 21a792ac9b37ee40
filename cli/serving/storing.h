/* What `hearth serve` does about --store and the options that go with it. */
#pragma once

#include "cli/base/args.h"
#include "server/profiles/catalogue.h"

extern const struct option_spec storing_options[];

struct storing {
    struct store_options options;
    int64_t retention_ns; /* 0 keeps profiles for good */
    uint64_t cache_bytes;
};

/* Wrong usage fails with EINVAL. */
bool storing_parse(struct storing *storing, const struct args *args, struct error *err) MUST_CHECK;
/* Adds to a lasting store the files that the command line names, if any. */
bool store_given_files(struct catalogue *catalogue, const struct args *args, struct error *err)
    MUST_CHECK;
