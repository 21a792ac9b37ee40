/* Writes what is learnt about each process to the profile, as process facts and gauges.
 *
 * A process gets its row as late as it can: at its first sample, reading or child, or at its end.
 * By then it has its own name, and a child that only calls exec has needed no row. */
#pragma once

#include "collector/records/record.h"
#include "core/profile/builder.h"

/* What all the processes of a recording share. Running out of memory is noted in the builder. */
struct history_log {
    struct builder *builder;
    uint64_t time_origin;
    /* The task records cover more than the target, so only a sample gives a process a row. */
    bool only_sampled;
    uint64_t changes; /* grows whenever process_history_is_watched may have changed for one */
};

/* One process between execs. Times are those of records. */
struct process_history {
    uint32_t pid;
    char name[TASK_NAME_SIZE];
    process_id row, previous_row; /* the second is that of the image before the exec */
    uint64_t since;               /* its fork or exec, or 0 if it was already running */
    uint64_t forked_at;           /* also after an exec; 0 if the fork was not seen */
    uint64_t request;             /* the log's `changes` when it last needed a reading at once */
    bool by_exec;
    bool is_from_earlier_segment;

    uint32_t origin, ending; /* each an enum process_fact_kind, or 0 */
    uint64_t origin_time, end_time;
    process_id parent;

    char *command; /* masked; it enters the profile's strings only with the row */
    uint32_t command_kind;
    uint32_t unmasked_size; /* unless it is 0, `command` still has the raw arguments */
    uint32_t carried_title; /* 1 + the fact with an earlier segment's title, until a reading */
    uint64_t program_hash;  /* of the first string that was last read */

    int64_t rss, known_peak;
    int64_t earlier_peak; /* of the images before this one; negative if unknown */
};

int64_t history_time(const struct history_log *log, uint64_t time); /* in the profile */

/* A process is taken to have been running already, unless one of the next two is called. */
struct process_history process_history_new(struct history_log *log, uint32_t pid);
/* `parent` and `before` may be NULL. A time of 0 stands for a fork before the recording. */
void process_history_fork(struct history_log *log, struct process_history *child,
                          struct process_history *parent, uint64_t time);
void process_history_exec(struct history_log *log, struct process_history *image,
                          struct process_history *before, uint64_t time);
/* `ending` is PROCESS_EXITED or PROCESS_LEFT. */
void process_history_end(struct history_log *log, struct process_history *history,
                         enum process_fact_kind ending, uint64_t time);
/* Drops its rows. In the next segment it is a process that was already running. */
void process_history_begin_segment(struct history_log *log, struct process_history *history);
void process_history_free(struct process_history *history);

/* Ignores a reading that may be of another image or process. `parent` is the one that the reading
 * names, or NULL. */
void process_history_take_reading(struct history_log *log, struct process_history *history,
                                  struct process_history *parent, const struct record *record);

/* For when its title may have changed. */
void process_history_ask_for_reading(struct history_log *log, struct process_history *history);
/* Whether readings of it are wanted. */
bool process_history_is_watched(const struct history_log *log,
                                const struct process_history *history);
/* Adds the row, with all that is known so far, unless it is there. */
process_id process_history_row(struct history_log *log, struct process_history *history);
