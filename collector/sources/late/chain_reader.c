#include "collector/sources/late/chain_reader.h"

#include "collector/proc/proc.h"
#include "collector/unwind/arch.h"
#include "core/base/io.h"

#include <string.h>

enum {
    MAX_KNOWN_THREADS = 4096,
    MAX_INTERPRETERS = 256,
    MAX_STATES = 8192, /* in one search */
    NEWEST_STATES = 8, /* of each interpreter, in a short search */
    /* A stamp that has lasted is likely to last, so it is read again after this part of its age. */
    STAMP_AGE_DIVISOR = 16,
    MAX_STAMP_INTERVAL_NS = 20 * NS_PER_MS,
    STAMPS_AT_ONCE = 128,
};

struct walk {
    struct chain_reader *reader;
    struct snapshot *memory;
    const struct chain_layout *layout;
    struct known_thread *thread;
    struct frame_chain *chain;
    bool is_main_thread;
};

static void forget_threads(struct chain_reader *reader)
{
    vec_each(thread, &reader->threads)
        vec_free(&thread->blocks);
    vec_free(&reader->threads);
    map_free(&reader->thread_by_tid);
}

static struct known_thread *find_thread(struct chain_reader *reader, uint32_t serial, uint32_t tid)
{
    if (reader->threads.count == MAX_KNOWN_THREADS)
        forget_threads(reader);
    uint32_t index = map_get(&reader->thread_by_tid, tid);
    if (index == MAP_ABSENT) {
        index = (uint32_t)reader->threads.count;
        if (!vec_push(&reader->threads, (struct known_thread){ 0 }) ||
            !map_put(&reader->thread_by_tid, tid, index))
            return NULL;
    }
    struct known_thread *thread = &reader->threads.items[index];
    if (thread->serial != serial) {
        vec_free(&thread->blocks);
        *thread = (struct known_thread){ .serial = serial, .inner_tid = proc_inner_tid(tid) };
    }
    return thread;
}

/* If the interpreter does not keep the thread's id, the C library's own record of the thread has
 * it. These are its offsets in glibc and in musl. */
static bool pthread_has_tid(const struct walk *walk, uint64_t pthread)
{
    static const uint16_t x86_64_offsets[] = { 0x2d0, 0x30 }, aarch64_offsets[] = { 0xd0, 0x20 };
    const uint16_t *offsets = arch_native() == &arch_x86_64 ? x86_64_offsets : aarch64_offsets;
    for (size_t i = 0; i < COUNT_OF(x86_64_offsets); i++)
        if ((uint32_t)snapshot_word(walk->memory, pthread + offsets[i]) == walk->thread->inner_tid)
            return true;
    return false;
}

static bool has_own_pthread(const struct walk *walk, uint64_t state)
{
    uint64_t pthread = snapshot_word(walk->memory, state + walk->layout->thread_pthread);
    if (!walk->thread->pthread && pthread_has_tid(walk, pthread))
        walk->thread->pthread = pthread;
    return pthread && pthread == walk->thread->pthread;
}

/* After a fork that the interpreter was not told of, the main thread's state keeps the id that it
 * had in the parent. The states of the parent's other threads remain too, and new threads may get
 * their pthreads, so those go by the id alone. */
static bool is_own_state(const struct walk *walk, uint64_t state)
{
    uint16_t tid = walk->layout->thread_tid;
    if (tid == CHAIN_NO_FIELD)
        return has_own_pthread(walk, state);
    return (walk->is_main_thread && has_own_pthread(walk, state)) ||
           snapshot_word(walk->memory, state + tid) == walk->thread->inner_tid;
}

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static void add_frames(const struct walk *walk, uint64_t state)
{
    const struct chain_layout *layout = walk->layout;
    __auto_type frames = &walk->reader->frames;
    uint64_t address = snapshot_word(walk->memory, state + layout->thread_frame), holder = 0;
    if (layout->holder_frame != CHAIN_NO_FIELD) {
        holder = address;
        address = snapshot_word(walk->memory, holder + layout->holder_frame);
    }
    if (frames->count == 0)
        *walk->chain =
            (struct frame_chain){ .origin = CHAIN_LATE, .thread = state, .holder = holder };
    size_t size = MAX(MAX(layout->frame_caller, layout->frame_code),
                      MAX(layout->frame_position, layout->frame_kind)) +
                  sizeof address;
    uint8_t bytes[CHAIN_FRAME_BYTES];
    while (address && frames->count < MAX_CHAIN_FRAMES &&
           snapshot_read(walk->memory, address, bytes, size)) {
        struct chain_frame frame = { .address = address,
                                     .code = word_at(bytes, layout->frame_code) & layout->code_mask,
                                     .position = word_at(bytes, layout->frame_position),
                                     .kind = word_at(bytes, layout->frame_kind) };
        if (!vec_push(frames, frame))
            break;
        address = word_at(bytes, layout->frame_caller);
    }
    walk->chain->is_cut |= address != 0;
}

/* A thread has a state in each interpreter that it has entered, and the newest comes first. A state
 * that it has made for another thread may bear its id for a moment, but has no frames. */
static void search_states(const struct walk *walk, uint64_t interpreter, size_t per_interpreter)
{
    const struct chain_layout *layout = walk->layout;
    size_t states = 0;
    for (size_t i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        size_t before = walk->reader->frames.count;
        size_t end = MIN(states + per_interpreter, (size_t)MAX_STATES);
        uint64_t state = snapshot_word(walk->memory, interpreter + layout->interpreter_threads);
        for (; state && states < end && walk->reader->frames.count == before; states++) {
            if (is_own_state(walk, state))
                add_frames(walk, state);
            state = snapshot_word(walk->memory, state + layout->thread_next);
        }
        interpreter = snapshot_word(walk->memory, interpreter + layout->interpreter_next);
    }
}

/* A thread without frames is searched for less and less often. One that has had a state may get
 * another for each callback, so the newest states are still searched in between. */
static void walk_thread(const struct walk *walk, uint64_t now)
{
    enum { SEARCH_DIVISOR = 4, MAX_SEARCH_INTERVAL_NS = 50 * NS_PER_MS };
    struct known_thread *thread = walk->thread;
    bool is_due = now >= thread->next_search;
    if (!is_due && !thread->state)
        return;
    uint64_t interpreter = snapshot_word(walk->memory, walk->layout->interpreters);
    bool is_alone = !snapshot_word(walk->memory, interpreter + walk->layout->interpreter_next);
    if (is_alone && thread->state && is_own_state(walk, thread->state))
        add_frames(walk, thread->state);
    if (walk->reader->frames.count == 0)
        search_states(walk, interpreter, is_due ? MAX_STATES : NEWEST_STATES);
    if (walk->chain->thread)
        thread->state = walk->chain->thread;
    if (walk->reader->frames.count) {
        thread->first_miss = thread->next_search = 0;
    } else if (is_due && interpreter) {
        thread->first_miss = thread->first_miss ? thread->first_miss : now;
        thread->next_search = now + MIN((now - thread->first_miss) / SEARCH_DIVISOR,
                                        (uint64_t)MAX_SEARCH_INTERVAL_NS);
    }
}

static struct known_stamp *stamp_slot(struct chain_reader *reader, uint64_t code)
{
    return &reader->stamps[hash_mix(code, 0) % KNOWN_STAMPS];
}

static void note_stamp(struct chain_reader *reader, uint32_t serial,
                       const struct chain_frame *frame, uint64_t now)
{
    struct known_stamp *known = stamp_slot(reader, frame->code);
    if (known->serial != serial || known->code != frame->code || known->stamp != frame->stamp) {
        *known = (struct known_stamp){
            .code = frame->code, .stamp = frame->stamp, .first_seen = now, .serial = serial
        };
        reader->saw_new_code = true;
    }
    known->next_read =
        now + MIN((now - known->first_seen) / STAMP_AGE_DIVISOR, (uint64_t)MAX_STAMP_INTERVAL_NS);
}

/* Reads the stamps that are due, among the frames from `first` on. Returns where to go on. */
static size_t read_stamps(struct chain_reader *reader, const struct chain_process *process,
                          size_t first, uint64_t now)
{
    struct chain_frame *frames = reader->frames.items;
    struct iovec ranges[STAMPS_AT_ONCE];
    size_t indexes[STAMPS_AT_ONCE], count = 0, end = first;
    for (; end < reader->frames.count && count < STAMPS_AT_ONCE; end++) {
        uint64_t code = frames[end].code, address = code + process->layout.code_stamp;
        const struct known_stamp *known = stamp_slot(reader, code);
        if (known->serial == process->serial && known->code == code && now <= known->next_read) {
            frames[end].stamp = known->stamp;
        } else if (code) {
            ranges[count] = (struct iovec){ (void *)(uintptr_t)address, sizeof address };
            indexes[count++] = end;
        }
    }
    uint64_t stamps[STAMPS_AT_ONCE];
    size_t size = count ? proc_read_ranges(reader->snapshot.tid, ranges, count, stamps) : 0;
    size_t read = size / sizeof *stamps;
    for (size_t i = 0; i < read && i < count; i++) {
        frames[indexes[i]].stamp = stamps[i];
        note_stamp(reader, process->serial, &frames[indexes[i]], now);
    }
    return read < count ? indexes[read] + 1 : end;
}

static bool stack_is_unchanged(struct snapshot *memory, const struct sample_record *sample)
{
    const struct arch *arch = arch_native();
    uint64_t sp = sample_register(sample, arch->sample_index[arch->sp]);
    uint8_t bytes[CHAIN_COMPARED_BYTES];
    size_t size = MIN(sample->stack_size, sizeof bytes);
    return size && snapshot_read(memory, sp, bytes, size) &&
           memcmp(bytes, sample->stack, size) == 0;
}

void chain_reader_read(struct chain_reader *reader, const struct chain_process *process,
                       struct record *record)
{
    struct frame_chain *chain = &record->sample.interpreter;
    *chain = (struct frame_chain){ 0 };
    struct known_thread *thread = find_thread(reader, process->serial, record->tid);
    if (!thread || !thread->inner_tid)
        return;
    uint64_t now = (uint64_t)monotonic_ns();
    reader->frames.count = 0;
    snapshot_begin(&reader->snapshot, record->tid, &thread->blocks);
    walk_thread(&(struct walk){ .reader = reader,
                                .memory = &reader->snapshot,
                                .layout = &process->layout,
                                .thread = thread,
                                .chain = chain,
                                .is_main_thread = record->tid == record->pid },
                now);
    if (chain->origin == CHAIN_LATE && stack_is_unchanged(&reader->snapshot, &record->sample))
        chain->origin = CHAIN_UNMOVED;
    snapshot_end(&reader->snapshot, &thread->blocks);
    for (size_t next = 0; next < reader->frames.count;)
        next = read_stamps(reader, process, next, now);
    chain->frames = reader->frames.items;
    chain->count = (uint32_t)reader->frames.count;
}

/* Returns how many outer frames are the same in both lists. A caller that has gone on to another
 * call is the last of them. */
static size_t count_common_frames(const struct chain_frame *a, size_t a_count,
                                  const struct chain_frame *b, size_t b_count)
{
    size_t count = 0;
    while (count < a_count && count < b_count) {
        const struct chain_frame *x = &a[a_count - 1 - count], *y = &b[b_count - 1 - count];
        if (x->address != y->address || x->code != y->code)
            break;
        count++;
        if (x->position != y->position)
            break;
    }
    return count;
}

bool chain_reader_confirm(struct chain_reader *reader, const struct chain_process *process,
                          struct record *record)
{
    struct frame_chain *chain = &record->sample.interpreter, first = *chain;
    __auto_type earlier = reader->frames;
    reader->frames = reader->earlier_frames;
    reader->earlier_frames = earlier;
    chain_reader_read(reader, process, record);
    struct frame_chain second = *chain;
    *chain = first;
    if (second.origin != CHAIN_UNMOVED)
        chain->origin = CHAIN_LATE;
    size_t common = count_common_frames(first.frames, first.count, second.frames, second.count);
    if (common == first.count && (common == second.count || common > 0))
        return true;
    /* A frame without code stands for the rest. */
    size_t dropped = first.count - common;
    if (dropped) {
        earlier.items[dropped - 1] = (struct chain_frame){ 0 };
        chain->frames += dropped - 1;
        chain->count = (uint32_t)common + 1;
    }
    chain->origin = common ? CHAIN_LATE : CHAIN_STALE;
    return false;
}

void chain_reader_free(struct chain_reader *reader)
{
    forget_threads(reader);
    snapshot_free(&reader->snapshot);
    vec_free(&reader->frames);
    vec_free(&reader->earlier_frames);
}
