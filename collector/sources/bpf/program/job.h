/* The state of one copy, and how its pieces are sent. */
#pragma once

#include "collector/sources/bpf/program/kernel_types.h"
#include "collector/sources/bpf/protocol.h"

#include <bpf/bpf_helpers.h>
/* This needs the helpers. */
#include <bpf/bpf_core_read.h>

/* What the callback of bpf_loop returns. */
enum { LOOP_CONTINUE, LOOP_BREAK };

enum { PAGE_BYTES = 4096, WINDOW_BYTES = 2048 };

struct time_budget {
    uint64_t debt_ns; /* by which long copies are ahead of their share */
    uint64_t updated_at;
};

/* A CPU runs one tracing program at a time, so each has one of these. Loops keep their variables
 * here, where the verifier does not follow them, so that it checks each loop's body only once. */
struct cpu_state {
    struct time_budget budgets[COPY_USES];
    uint32_t sent_bytes[COPY_USES];

    uint32_t use, output, unread_bytes, pid, tid;
    uint64_t thread_pointer;
    bool is_out_of_time, is_long, has_failed;

    uint64_t next; /* the address of the next page, frame, thread or event */
    bool skips_gaps, is_recorded;
    struct chain_layout layout;
    uint64_t frame_bytes, interpreter, innermost, last_code, last_stamp;
    uint64_t last_frame, window_start, window_end;
    uint8_t window[WINDOW_BYTES + CHAIN_FRAME_BYTES];

    struct piece_header header;
    uint8_t bytes[PIECE_BYTES];
};

struct job {
    void *sample; /* the program's argument */
    struct cpu_state *state;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct cpu_state));
} cpu_states SEC(".maps");

/* For each CPU and use, an event that writes to the ring of those samples. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

/* Returns the index, in a way that shows every kernel's verifier that it is less than `count`, a
 * power of two. The compiler would leave out a mask that it knows to be redundant. */
static __always_inline uint64_t bounded(uint64_t index, uint64_t count)
{
    barrier_var(index);
    return index & (count - 1);
}

/* Returns 0 if the word cannot be read. */
static __always_inline uint64_t read_user_word(uint64_t address)
{
    uint64_t word = 0;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

/* Begins the next piece where this one ends. Returns false if the ring is full. */
static __always_inline bool send_piece(const struct job *job)
{
    struct cpu_state *state = job->state;
    uint64_t size = state->header.size;
    uint32_t *sent_bytes = &state->sent_bytes[bounded(state->use, COPY_USES)];
    state->header.sent_bytes = *sent_bytes + size;
    if (state->has_failed || size > PIECE_BYTES ||
        bpf_perf_event_output(job->sample, &outputs, state->output, &state->header,
                              sizeof state->header + size) != 0) {
        state->has_failed = true;
        return false;
    }
    *sent_bytes += size;
    state->header.index++;
    state->header.offset += size;
    state->header.size = 0;
    return true;
}

/* Returns where to put up to `size` bytes, or NULL if the ring is full. */
static __always_inline void *make_room(const struct job *job, uint32_t size)
{
    uint64_t used = job->state->header.size;
    if (used <= PIECE_BYTES - size)
        return job->state->bytes + used;
    return send_piece(job) ? job->state->bytes : NULL;
}
