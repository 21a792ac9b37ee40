#include "collector/runtimes/python/outer_frames.h"

enum { MAX_STEPS = 1024 }; /* through interpreters and states together */

static void add_frames(const struct python_heap *heap, uint64_t state, chain_frames *frames)
{
    const struct chain_layout *layout = &heap->layout.chain;
    struct memory *memory = heap->memory;
    uint64_t address = memory_u64(memory, state + layout->thread_frame);
    if (layout->holder_frame != CHAIN_NO_FIELD)
        address = memory_u64(memory, address + layout->holder_frame);
    while (address && frames->count < MAX_CHAIN_FRAMES) {
        uint64_t code = memory_u64(memory, address + layout->frame_code) & layout->code_mask;
        struct chain_frame frame = { .address = address,
                                     .code = code,
                                     .position =
                                         memory_u64(memory, address + layout->frame_position),
                                     .kind = memory_u64(memory, address + layout->frame_kind),
                                     .stamp = memory_u64(memory, code + layout->code_stamp) };
        if (!vec_push(frames, frame))
            return;
        address = memory_u64(memory, address + layout->frame_caller);
    }
}

void outer_frames_read(const struct python_heap *heap, uint64_t state, chain_frames *frames)
{
    const struct chain_layout *layout = &heap->layout.chain;
    struct memory *memory = heap->memory;
    uint64_t pthread = memory_u64(memory, state + layout->thread_pthread);
    uint64_t interpreter = memory_u64(memory, state + heap->layout.thread_interpreter);
    for (size_t steps = 0; interpreter && steps < MAX_STEPS; steps++) {
        interpreter = memory_u64(memory, interpreter + layout->interpreter_next);
        uint64_t other = memory_u64(memory, interpreter + layout->interpreter_threads);
        for (; interpreter && other && steps < MAX_STEPS; steps++) {
            if (memory_u64(memory, other + layout->thread_pthread) == pthread)
                add_frames(heap, other, frames);
            other = memory_u64(memory, other + layout->thread_next);
        }
    }
}
