/* Copies the chain of an interpreter's frames, as struct chain_layout describes it. */
#pragma once

#include "collector/sources/bpf/program/tasks.h"

enum {
    MAX_FOLLOWED_PROCESSES = 4096,
    MAX_FORK_DEPTH = 3,
    KNOWN_THREADS = 4096,
    MAX_SEARCH_STEPS = 8192,
    USUAL_STEPS = 256, /* this many frames or threads are visited whatever the time it takes */
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_FOLLOWED_PROCESSES);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct followed_process));
} processes SEC(".maps");

struct known_thread {
    uint64_t address; /* of the interpreter's state for the thread */
    uint64_t tid;
};

/* A cache by tid. An entry is checked at each use. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, KNOWN_THREADS);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct known_thread));
} known_threads SEC(".maps");

/* Until it calls exec, a child has its parent's layout, and need not wait for the recorder. */
static __always_inline const struct followed_process *
find_process(struct task_struct *task, struct pid_namespace *ns, uint32_t pid)
{
    const struct followed_process *process = bpf_map_lookup_elem(&processes, &pid);
    for (int i = 0; i < MAX_FORK_DEPTH && !process; i++) {
        if (!(BPF_CORE_READ(task, group_leader, flags) & PF_FORKNOEXEC))
            break;
        task = BPF_CORE_READ(task, real_parent);
        pid = pid_in_namespace(task, ns);
        process = bpf_map_lookup_elem(&processes, &pid);
    }
    return process;
}

/* If the interpreter's thread is the sampled one, notes it and returns its innermost frame. */
static __always_inline uint64_t try_thread(struct cpu_state *state, uint64_t thread)
{
    const struct chain_layout *layout = &state->layout;
    uint64_t pthread = read_user_word(thread + layout->thread_pthread);
    if (!pthread || state->thread_pointer - pthread > MAX_PTHREAD_DISTANCE)
        return 0;
    uint64_t pointer = read_user_word(thread + layout->thread_frame);
    bool has_holder = layout->holder_frame != CHAIN_NO_FIELD && pointer;
    state->header.thread = thread;
    state->header.holder = has_holder ? pointer : 0;
    return has_holder ? read_user_word(pointer + layout->holder_frame) : pointer;
}

/* A thread may have a state in each interpreter. The first one with a frame is taken. */
static long search_threads(uint32_t index, struct job *job)
{
    (void)index;
    struct cpu_state *state = job->state;
    const struct chain_layout *layout = &state->layout;
    if (state->next) {
        state->innermost = try_thread(state, state->next);
        state->next = read_user_word(state->next + layout->thread_next);
    } else {
        state->next = read_user_word(state->interpreter + layout->interpreter_threads);
        state->interpreter = read_user_word(state->interpreter + layout->interpreter_next);
    }
    return state->innermost || (!state->next && !state->interpreter) ? LOOP_BREAK : LOOP_CONTINUE;
}

/* Runs a loop for as many steps as there is time for. */
#define LOOP_IN_TIME(max_steps, step, job)                                                       \
    ((job)->state->is_long |= bpf_loop((job)->state->is_out_of_time ? USUAL_STEPS : (max_steps), \
                                       step, job, 0) > USUAL_STEPS)

/* Sets `innermost` and the header's thread, each to 0 if there is none. A state that was freed has
 * no frame, so the cache is trusted only for one that has. */
static __always_inline void find_thread(struct job *job)
{
    struct cpu_state *state = job->state;
    uint32_t slot = state->tid % KNOWN_THREADS;
    struct known_thread *known = bpf_map_lookup_elem(&known_threads, &slot);
    state->innermost = state->next = 0;
    state->interpreter = read_user_word(state->layout.interpreters);
    if (!known || !state->interpreter)
        return;
    if (known->tid == state->tid &&
        !read_user_word(state->interpreter + state->layout.interpreter_next))
        state->innermost = try_thread(state, known->address);
    if (state->innermost)
        return;
    state->header.thread = 0;
    LOOP_IN_TIME(MAX_SEARCH_STEPS, search_threads, job);
    if (state->innermost)
        *known = (struct known_thread){ state->header.thread, state->tid };
}

/* Makes the window cover the next frame. A read costs more than its bytes do, so where callers lie
 * just below their callees, it takes in what is below as well. */
static __always_inline bool move_window(struct cpu_state *state)
{
    uint64_t start = state->next, end = start + state->frame_bytes;
    if (start >= state->window_start && end <= state->window_end)
        return true;
    if (state->last_frame - start < WINDOW_BYTES / 4)
        start -= start % WINDOW_BYTES; /* which stays within the frame's page */
    uint64_t size = end - start;
    barrier_var(size);
    state->window_start = start;
    state->window_end = end;
    return size <= sizeof state->window &&
           bpf_probe_read_user(state->window, size, (const void *)start) == 0;
}

static __always_inline uint64_t field_of_frame(const struct cpu_state *state, uint64_t offset)
{
    uint64_t place = state->next - state->window_start + offset;
    barrier_var(place);
    if (place > sizeof state->window - sizeof(uint64_t))
        return 0;
    return *(const uint64_t *)(state->window + place);
}

static long copy_frame(uint32_t index, struct job *job)
{
    (void)index;
    struct cpu_state *state = job->state;
    const struct chain_layout *layout = &state->layout;
    struct chain_frame *frame = make_room(job, sizeof *frame);
    if (!frame || !move_window(state))
        return LOOP_BREAK;
    uint64_t code = field_of_frame(state, layout->frame_code) & layout->code_mask;
    if (code != state->last_code)
        state->last_stamp = read_user_word(code + layout->code_stamp);
    state->last_code = code;
    *frame = (struct chain_frame){ .address = state->next,
                                   .code = code,
                                   .position = field_of_frame(state, layout->frame_position),
                                   .kind = field_of_frame(state, layout->frame_kind),
                                   .stamp = state->last_stamp };
    state->header.size += sizeof *frame;
    state->last_frame = state->next;
    state->next = field_of_frame(state, layout->frame_caller);
    return state->next ? LOOP_CONTINUE : LOOP_BREAK;
}

static __always_inline void copy_chain(struct job *job, const struct followed_process *process)
{
    struct cpu_state *state = job->state;
    state->layout = process->layout;
    state->frame_bytes = process->frame_bytes;
    find_thread(job);
    if (state->header.thread)
        state->header.flags |= COPY_HAS_CHAIN;
    if (!state->innermost)
        return;
    state->header.kind = PIECE_OF_CHAIN;
    state->next = state->innermost;
    state->last_code = state->last_stamp = state->last_frame = 0;
    state->window_start = UINT64_MAX;
    LOOP_IN_TIME(MAX_CHAIN_FRAMES, copy_frame, job);
    if (state->next)
        state->header.flags |= COPY_CHAIN_IS_CUT;
    if (state->next && state->is_out_of_time)
        state->header.flags |= COPY_RAN_OUT_OF_TIME;
    send_piece(job);
}
