/* The options that say how much code and source go into a profile. */
#pragma once

#include "cli/base/args.h"
#include "collector/embed/embed.h"

extern const struct option_spec embed_options[];

/* Changes only the limits that the options name. Fails only on wrong usage. */
bool embed_options_parse(struct embed_limits *limits, const struct args *args, struct error *err)
    MUST_CHECK;
/* If the profile has code or source whose limit is 0, this replaces it with a copy without them. On
 * failure it sets *profile to NULL. */
bool strip_embedded(struct profile **profile, const struct embed_limits *limits, struct error *err)
    MUST_CHECK;
