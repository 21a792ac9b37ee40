/* The options that say how much code and source go into a profile. */
#pragma once

#include "cli/args.h"
#include "collector/embed/embed.h"

extern const struct option_spec embed_options[];

/* Changes only the limits that the options name. Fails only on wrong usage. */
bool embed_options_parse(struct embed_limits *limits, const struct args *args, struct error *err)
    MUST_CHECK;
