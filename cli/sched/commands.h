/* The subcommands of `sched` that read a profile, and what they share. */
#pragma once

#include "cli/input/input.h"
#include "core/base/text.h"
#include "core/query/views/sched/latency_view.h"

extern const struct command sched_latency_command, sched_timehist_command, sched_wakers_command;
extern const struct option_spec sched_reading_options[];

/* Prints to stdout, as text, or if `json` is not NULL as members of its open object. It must fail
 * before it prints anything; EINVAL then means wrong usage. */
typedef bool sched_printer(const struct args *args, const struct profile *profile,
                           const struct selection *selection, struct json_writer *json,
                           struct error *err);
/* Loads the profile, parses the selection and prints. Returns the exit status. */
int run_sched_printer(const struct args *args, sched_printer *print, bool needs_stacks,
                      struct error *err);

struct short_text milliseconds_text(int64_t ns); /* "-" for NOT_MEASURED */
/* In seconds, as perf and `hearth script` print a time of the profile. */
struct short_text timestamp_text(const struct profile *profile, int64_t time);
/* As in worker[12/10], or sh[10] for a main thread. */
struct short_text task_text(const struct profile *profile, thread_id id);
/* On stderr, after all that was printed. */
void say_latency_notes(const struct latency_table *table);
