#include "collector/sources/heap/preload/chain_copy.h"

#include <pthread.h>
#include <string.h>

enum { WINDOW_BYTES = 1024, FRAMES_AT_ONCE = 32, MAX_SEARCH_STEPS = 8192 };

/* One aligned block of memory. Neighbouring frames and fields mostly share it. */
struct window {
    uint32_t tid;
    uint64_t start; /* 0 if it has nothing */
    bool has_failed;
    uint8_t bytes[WINDOW_BYTES];
};

static uint64_t read_word(struct window *window, uint64_t address)
{
    uint64_t word = 0;
    for (size_t done = 0; done < sizeof word;) {
        uint64_t offset = (address + done) % WINDOW_BYTES, start = address + done - offset;
        struct iovec place = { (void *)start, WINDOW_BYTES };
        if (!start || start != window->start) {
            bool is_read =
                read_carefully(window->tid, window->bytes, &place, 1, WINDOW_BYTES) == WINDOW_BYTES;
            window->start = is_read ? start : 0;
            window->has_failed |= !is_read;
            if (!is_read)
                return 0;
        }
        size_t part = MIN(sizeof word - done, WINDOW_BYTES - offset);
        memcpy((char *)&word + done, window->bytes + offset, part);
        done += part;
    }
    return word;
}

/* If the interpreter's thread is the calling one, notes it and returns its innermost frame. */
static uint64_t try_thread(struct window *window, const struct chain_layout *layout,
                           uint64_t thread, struct heap_allocation *allocation)
{
    if (read_word(window, thread + layout->thread_pthread) != (uintptr_t)pthread_self())
        return 0;
    uint64_t pointer = read_word(window, thread + layout->thread_frame);
    bool has_holder = layout->holder_frame != CHAIN_NO_FIELD && pointer;
    allocation->chain_thread = thread;
    allocation->chain_holder = has_holder ? pointer : 0;
    return has_holder ? read_word(window, pointer + layout->holder_frame) : pointer;
}

/* A thread may have a state in each interpreter. The first one with a frame is taken. */
static uint64_t search_threads(struct window *window, const struct chain_layout *layout,
                               struct heap_allocation *allocation)
{
    uint64_t interpreter = read_word(window, layout->interpreters), thread = 0, frame = 0;
    allocation->chain_thread = 0;
    for (size_t step = 0; step < MAX_SEARCH_STEPS && !frame && (thread || interpreter); step++) {
        if (thread) {
            frame = try_thread(window, layout, thread, allocation);
            thread = read_word(window, thread + layout->thread_next);
        } else {
            thread = read_word(window, interpreter + layout->interpreter_threads);
            interpreter = read_word(window, interpreter + layout->interpreter_next);
        }
    }
    return frame;
}

/* One call reads as many as it can, and stops at a place that is not mapped. */
static void read_stamps(uint32_t tid, const struct chain_layout *layout, struct chain_frame *frames,
                        size_t count)
{
    struct iovec places[FRAMES_AT_ONCE];
    uint64_t stamps[FRAMES_AT_ONCE];
    for (size_t i = 0; i < count; i++)
        places[i] = (struct iovec){ (void *)(frames[i].code + layout->code_stamp), sizeof *stamps };
    for (size_t done = 0; done < count; done++) {
        size_t left = count - done;
        size_t got = read_carefully(tid, stamps, places + done, left, left * sizeof *stamps);
        for (size_t i = 0; i < got / sizeof *stamps; i++)
            frames[done++].stamp = stamps[i];
    }
}

/* Returns how many it read, and moves *next on. */
static size_t read_frames(struct window *window, const struct chain_layout *layout, uint64_t *next,
                          struct chain_frame *frames)
{
    size_t count = 0;
    while (*next && count < FRAMES_AT_ONCE) {
        frames[count] = (struct chain_frame){
            .address = *next,
            .code = read_word(window, *next + layout->frame_code) & layout->code_mask,
            .position = read_word(window, *next + layout->frame_position),
            .kind = read_word(window, *next + layout->frame_kind),
        };
        uint64_t caller = read_word(window, *next + layout->frame_caller);
        if (window->has_failed)
            break;
        *next = caller;
        count++;
    }
    read_stamps(window->tid, layout, frames, count);
    return count;
}

bool chain_copy_send(struct channel *channel, const struct chain_layout *layout, uint64_t *thread,
                     struct heap_allocation *allocation)
{
    struct window window = { .tid = channel->tid };
    /* A state that was freed has no frame, so the cache is trusted only for one that has. */
    uint64_t next = *thread ? try_thread(&window, layout, *thread, allocation) : 0;
    if (!next)
        next = search_threads(&window, layout, allocation);
    *thread = allocation->chain_thread;
    window.has_failed = false;
    while (next && !window.has_failed && allocation->frame_count < MAX_CHAIN_FRAMES) {
        struct chain_frame *frames =
            channel_begin(channel, HEAP_FRAMES, FRAMES_AT_ONCE * sizeof *frames);
        if (!frames)
            return false;
        size_t count = read_frames(&window, layout, &next, frames);
        channel_commit(channel, HEAP_FRAMES, allocation->frame_count, count * sizeof *frames);
        allocation->frame_count += (uint16_t)count;
    }
    allocation->flags = (*thread ? HEAP_HAS_CHAIN : 0) | (next ? HEAP_CHAIN_IS_CUT : 0);
    return true;
}
