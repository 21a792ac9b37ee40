/* Writes a growing profile to a descriptor. Samples, thread states and wake-ups are removed from
 * memory once written, and so are stacks once there are many. */
#pragma once

#include "core/profile/copy.h"
#include "core/profile/file/writer.h"

struct stack_total {
    uint32_t event;
    stack_id stack;
    int64_t weight;
    uint64_t count;
};

/* A zeroed struct is closed. */
struct profile_stream {
    struct builder *builder;
    int fd;
    struct file_writer *writer;
    struct buffer bytes;
    uint64_t size; /* written so far */
    /* Totals of what has been written. */
    VEC(struct stack_total) totals;
    struct map total_by_event_and_stack;
    u64_vec counts;                       /* by stack, over all events */
    int64_t state_ns[THREAD_UNKNOWN + 1]; /* by kind, of the written thread states */
    size_t carried_stacks;                /* the rows that were left when stacks were forgotten */
};

bool profile_stream_open(struct profile_stream *stream, struct builder *builder, int fd,
                         struct error *err) MUST_CHECK;
bool profile_stream_flush(struct profile_stream *stream, struct error *err) MUST_CHECK;
/* Whether the profile's stacks should be emptied now, just after a flush. */
bool profile_stream_has_many_stacks(const struct profile_stream *stream);
/* Goes on after that. The totals keep their sums, but only a fair sample of their stacks, and
 * `counts` keeps what each location had. */
void profile_stream_carry_over(struct profile_stream *stream, struct copier *copier);
/* Ends the file. The profile is then left with one row of totals for each event and stack, and one
 * for each kind of thread state. */
bool profile_stream_finish(struct profile_stream *stream, struct error *err) MUST_CHECK;
void profile_stream_close(struct profile_stream *stream); /* leaves the descriptor open */
