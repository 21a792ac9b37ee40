/* The options that choose events and a target, for `record`, `run`, `top` and `stat`. */
#pragma once

#include "cli/base/args.h"
#include "collector/events/names/event_spec.h"
#include "collector/events/target.h"
#include "core/base/buffer.h"

/* Adds the events of every -e, or else the default ones. */
bool event_options_parse(struct event_list *events, const struct args *args, const char *defaults,
                         struct error *err) MUST_CHECK;
/* Reads -p, -t, -a, -C and -G. With none of them the kind is TARGET_COMMAND. */
bool target_options_parse(struct target *target, const struct args *args, struct error *err)
    MUST_CHECK;
/* Reads -D, in milliseconds as in perf. Stores -1 for "until a signal". */
bool delay_option_parse(int64_t *delay_ns, const struct args *args, struct error *err) MUST_CHECK;

/* Returns the exit status for an error from these. A lack of permission is not a usage error. */
int status_of_bad_options(const struct error *err);
