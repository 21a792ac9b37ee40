/* Writes a growing profile to a descriptor. Samples, thread states and wake-ups are removed from
 * memory once written, so memory grows with the number of distinct stacks and not with time. */
#pragma once

#include "core/profile/builder.h"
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
};

bool profile_stream_open(struct profile_stream *stream, struct builder *builder, int fd,
                         struct error *err) MUST_CHECK;
bool profile_stream_flush(struct profile_stream *stream, struct error *err) MUST_CHECK;
/* Ends the file. The profile is then left with one row of totals for each event and stack, and one
 * for each kind of thread state. */
bool profile_stream_finish(struct profile_stream *stream, struct error *err) MUST_CHECK;
void profile_stream_close(struct profile_stream *stream); /* leaves the descriptor open */
