#include "collector/sources/heap/message_reader.h"

#include "core/base/io.h"

#include <string.h>

static uint64_t time_at(const struct message_reader *reader, size_t place)
{
    return reader->cursors.items[reader->queue.items[place]].head.time;
}

static void swap_places(struct message_reader *reader, size_t a, size_t b)
{
    uint32_t chunk = reader->queue.items[a];
    reader->queue.items[a] = reader->queue.items[b];
    reader->queue.items[b] = chunk;
}

static void sift_down(struct message_reader *reader)
{
    size_t count = reader->queue.count;
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && time_at(reader, child + 1) < time_at(reader, child);
        if (time_at(reader, at) <= time_at(reader, child))
            return;
        swap_places(reader, at, child);
    }
}

static void enqueue(struct message_reader *reader, uint32_t chunk)
{
    size_t at = reader->queue.count++;
    reader->queue.items[at] = chunk;
    reader->cursors.items[chunk].is_queued = true;
    for (; at && time_at(reader, at) < time_at(reader, (at - 1) / 2); at = (at - 1) / 2)
        swap_places(reader, at, (at - 1) / 2);
}

static struct writer_state *find_writer(const struct message_reader *reader, uint32_t tid)
{
    uint32_t index = map_get(&reader->writer_by_tid, tid);
    return index == MAP_ABSENT ? NULL : &reader->writers.items[index];
}

static void release_chunk(struct message_reader *reader, uint32_t index)
{
    struct heap_chunk *chunk = heap_chunk_at(reader->area, index);
    struct writer_state *writer = find_writer(reader, chunk->tid);
    if (writer && writer->chunk == index)
        writer->chunk = MAP_ABSENT;
    reader->cursors.items[index] = (struct chunk_cursor){ 0 };
    chunk->committed = 0;
    reader->area->taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}

/* Copies the next header, and returns whether there is one. It releases a chunk that is used up. */
static bool load_head(struct message_reader *reader, uint32_t index)
{
    struct chunk_cursor *cursor = &reader->cursors.items[index];
    size_t left = cursor->end - cursor->offset;
    if (left >= sizeof cursor->head) {
        memcpy(&cursor->head, heap_chunk_at(reader->area, index)->bytes + cursor->offset,
               sizeof cursor->head);
        if (cursor->head.body_size <= left - sizeof cursor->head)
            return true;
    }
    reader->malformed += left > 0;
    cursor->offset = cursor->end;
    if (cursor->is_full)
        release_chunk(reader, index);
    return false;
}

static void scan_chunk(struct message_reader *reader, uint32_t index)
{
    struct heap_chunk *chunk = heap_chunk_at(reader->area, index);
    struct chunk_cursor *cursor = &reader->cursors.items[index];
    if (!cursor->is_full) {
        uint32_t committed = chunk->committed, size = committed & ~HEAP_CHUNK_IS_FULL;
        cursor->is_full = committed & HEAP_CHUNK_IS_FULL;
        cursor->end = MAX(cursor->end, MIN(size, (uint32_t)sizeof chunk->bytes));
    }
    if (!cursor->is_queued && load_head(reader, index))
        enqueue(reader, index);
}

/* Whatever led to a message from before this moment has been committed by now. */
static void scan_chunks(struct message_reader *reader)
{
    reader->scanned_at = (uint64_t)monotonic_ns();
    for (uint32_t word = 0; word < reader->chunk_count / 64; word++) {
        uint64_t taken = reader->area->taken[word];
        size_t needed = MAX(reader->cursors.count, ((size_t)word + 1) * 64);
        if (taken &&
            !(vec_resize(&reader->cursors, needed) && vec_reserve(&reader->queue, needed))) {
            reader->lacks_memory = true;
            return;
        }
        for (; taken; taken &= taken - 1)
            scan_chunk(reader, word * 64 + (uint32_t)__builtin_ctzll(taken));
    }
}

static struct writer_state *need_writer(struct message_reader *reader, uint32_t tid)
{
    struct writer_state *writer = find_writer(reader, tid);
    size_t count = reader->writers.count;
    if (!writer && vec_reserve(&reader->writers, count + 1) &&
        map_put(&reader->writer_by_tid, tid, (uint32_t)count)) {
        writer = &reader->writers.items[reader->writers.count++];
        *writer = (struct writer_state){ tid, MAP_ABSENT };
    }
    reader->lacks_memory |= !writer;
    return writer;
}

/* Returns the place that far below the stack's end, or NULL. */
static uint8_t *stack_at(struct message_reader *reader, struct writer_state *writer, size_t depth)
{
    size_t known = writer->stack.count;
    if (depth > known) {
        size_t size = MAX(depth, 2 * known);
        reader->lacks_memory |= !vec_resize(&writer->stack, size);
        if (writer->stack.count != size)
            return NULL;
        memmove(writer->stack.items + size - known, writer->stack.items, known);
    }
    return writer->stack.count ? writer->stack.items + writer->stack.count - depth : NULL;
}

static bool take_stack(struct message_reader *reader, struct writer_state *writer,
                       struct heap_message head, const void *body)
{
    bool fits = head.body_size <= head.position && head.position <= HEAP_MAX_STACK;
    uint8_t *place = fits ? stack_at(reader, writer, head.position) : NULL;
    if (place)
        memcpy(place, body, head.body_size);
    return place;
}

static bool take_frames(struct writer_state *writer, struct heap_message head, const void *body)
{
    size_t count = head.body_size / sizeof *writer->frames.items;
    if (head.position > MIN(writer->frames.count, (size_t)MAX_CHAIN_FRAMES) ||
        !vec_resize(&writer->frames, head.position + count))
        return false;
    if (count)
        memcpy(writer->frames.items + head.position, body, count * sizeof *writer->frames.items);
    return true;
}

static bool take_body(void *into, size_t size, struct heap_message head, const void *body)
{
    if (head.body_size == size)
        memcpy(into, body, size);
    return head.body_size == size;
}

/* Returns false if the message makes no sense. */
static bool take_message(struct message_reader *reader, struct writer_state *writer,
                         struct heap_message head, const void *body, struct heap_event *event)
{
    switch (head.kind) {
    case HEAP_STACK:
        return take_stack(reader, writer, head, body);
    case HEAP_FRAMES:
        return take_frames(writer, head, body);
    case HEAP_START:
        return take_body(&event->start, sizeof event->start, head, body);
    case HEAP_FREE:
    case HEAP_UNMAP:
        return take_body(&event->release, sizeof event->release, head, body);
    case HEAP_ALLOCATE:
    case HEAP_MAP:
        event->stack_size = MIN((size_t)head.position, writer->stack.count);
        event->stack = stack_at(reader, writer, event->stack_size);
        event->frames = writer->frames.items;
        return take_body(&event->allocation, sizeof event->allocation, head, body) &&
               event->allocation.frame_count <= writer->frames.count;
    default:
        return false;
    }
}

static void advance(struct message_reader *reader, uint32_t index)
{
    struct chunk_cursor *cursor = &reader->cursors.items[index];
    cursor->offset += (uint32_t)sizeof cursor->head + cursor->head.body_size;
    if (!load_head(reader, index)) {
        cursor->is_queued = false;
        reader->queue.items[0] = reader->queue.items[--reader->queue.count];
    }
    sift_down(reader);
}

bool message_reader_next(struct message_reader *reader, uint64_t until, struct heap_event *event)
{
    if (until > reader->scanned_at)
        scan_chunks(reader);
    until = MIN(until, reader->scanned_at);
    while (reader->queue.count && time_at(reader, 0) < until) {
        uint32_t index = reader->queue.items[0];
        const struct heap_chunk *chunk = heap_chunk_at(reader->area, index);
        const struct chunk_cursor *cursor = &reader->cursors.items[index];
        struct heap_message head = cursor->head;
        event->kind = head.kind;
        event->time = head.time;
        event->pid = chunk->pid;
        event->tid = chunk->tid;
        struct writer_state *writer = need_writer(reader, event->tid);
        const uint8_t *body = chunk->bytes + cursor->offset + sizeof head;
        bool is_valid = writer && take_message(reader, writer, head, body, event);
        reader->malformed += !is_valid;
        if (writer)
            writer->chunk = index;
        advance(reader, index);
        if (is_valid && head.kind != HEAP_STACK && head.kind != HEAP_FRAMES)
            return true;
    }
    return false;
}

void message_reader_end_thread(struct message_reader *reader, uint32_t tid)
{
    struct writer_state *writer = find_writer(reader, tid);
    if (!writer)
        return;
    if (writer->chunk != MAP_ABSENT) {
        uint32_t index = writer->chunk;
        scan_chunk(reader, index);
        if (writer->chunk == index) { /* otherwise the scan has released it */
            reader->cursors.items[index].is_full = true;
            scan_chunk(reader, index);
        }
    }
    vec_free(&writer->stack);
    vec_free(&writer->frames);
    *writer = reader->writers.items[--reader->writers.count];
    uint32_t place = (uint32_t)(writer - reader->writers.items);
    reader->lacks_memory |= !map_put(&reader->writer_by_tid, writer->tid, place);
    map_remove(&reader->writer_by_tid, tid);
}

void message_reader_free(struct message_reader *reader)
{
    vec_each(writer, &reader->writers) {
        vec_free(&writer->stack);
        vec_free(&writer->frames);
    }
    vec_free(&reader->writers);
    map_free(&reader->writer_by_tid);
    vec_free(&reader->cursors);
    vec_free(&reader->queue);
}
