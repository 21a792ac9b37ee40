/* The parameter `name`, which is APP{KEY=VALUE,…}. */
#pragma once

#include "core/history/labels.h"
#include "server/pyroscope/events.h"

/* Sets the sender's labels. Unless `type` is NULL, the app's name may end in a type of profile, as
 * in shop.cpu, which is then taken off and returned there. */
bool parse_name(const char *name, struct label_pairs *labels, const struct folded_type **type,
                struct error *err) MUST_CHECK;
