/* The options that `record` and `run` share. */
#pragma once

#include "cli/base/account.h"
#include "cli/input/embed_options.h"
#include "cli/input/symbol_options.h"
#include "cli/target/options.h"
#include "cli/team/push_plan.h"
#include "collector/live/checkout.h"
#include "collector/live/recorder.h"
#include "core/base/buffer.h"

/* What to record and where to, and how to sample it. */
extern const struct option_spec record_options[], sampling_options[], heap_options[],
    push_after_options[];
#define RECORD_OPTION_TABLES                                                       \
    record_options, sampling_options, heap_options, embed_options, symbol_options, \
        push_after_options, push_options, remote_options
#define RECORD_OPTION_SET                                         \
    {                                                             \
        .tables = { RECORD_OPTION_TABLES }, .takes_command = true \
    }

/* Start with a zeroed struct, in which `for_sched` may be set. It points into the args. */
struct record_settings {
    bool for_sched; /* implies --wall, and also -a if that is allowed and there is no target */
    struct recorder_options recorder; /* for TARGET_COMMAND, still without the pid */
    char **command;                   /* the target, or a command that sets the duration; or NULL */
    const char *output;
    int64_t duration_ns; /* 0 for no limit */
    int64_t delay_ns;    /* -1 to wait for a signal */
    struct download_settings downloads;
    struct embed_limits embedding;
    uint64_t heap_rate; /* 0 without --heap */
    bool names_events;  /* -e was given */
    bool has_account;
    struct account account; /* the user to run the command as */
    struct buffer description;
    struct commit commit;
};

/* After a failure, status_of_bad_options returns the exit status. */
bool record_settings_parse(struct record_settings *settings, const struct args *args,
                           struct error *err) MUST_CHECK;
/* Reads --wall, --switch-events and --wait-freq. A rate of wait stacks that is set is the default.
 */
bool record_settings_parse_waits(struct sampling_request *sampling, bool implies_wall,
                                 const struct args *args, struct error *err) MUST_CHECK;
/* The part that `top` shares: the events, their rate, the search paths and --duration. The target
 * must be set already. `call_graph` is fp or dwarf[,SIZE]. */
bool record_settings_parse_sampling(struct record_settings *settings, const struct args *args,
                                    const char *call_graph, struct error *err) MUST_CHECK;
void record_settings_free(struct record_settings *settings);

bool asks_for_heap(const struct args *args);
