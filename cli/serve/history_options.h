/* The options of `hearth serve` for the history that agents send. */
#pragma once

#include "cli/base/args.h"
#include "server/history/history.h"

extern const struct option_spec history_options[];

/* Wrong usage fails with EINVAL. */
bool history_options_parse(struct history_options *options, const struct args *args,
                           struct error *err) MUST_CHECK;
