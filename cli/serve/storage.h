/* The --store option of `hearth serve`, and the options that go with it. */
#pragma once

#include "cli/serve/store_location.h"
#include "server/profiles/catalogue.h"

extern const struct option_spec storage_options[];

struct storage {
    struct store_location where;
    int64_t retention_ns; /* 0 keeps profiles permanently */
    uint64_t cache_bytes;
};

/* Wrong usage fails with EINVAL. */
bool storage_parse(struct storage *storage, const struct args *args, struct error *err) MUST_CHECK;
/* Adds to a persistent store the files that the command line names, if any. */
bool store_given_files(struct catalogue *catalogue, const struct args *args, struct error *err)
    MUST_CHECK;
