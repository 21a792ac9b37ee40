#include "collector/sources/bpf/assembly.h"

#include "collector/unwind/arch.h"

#include <string.h>

static bool add_stack(struct copy_assembly *assembly, const struct piece_header *header,
                      const uint8_t *bytes)
{
    size_t before = assembly->stack.count, end = (size_t)header->offset + header->size;
    if (header->size == 0)
        return true;
    if (header->offset < before || end > MAX_DEEP_COPY || !vec_reserve(&assembly->stack, end))
        return false;
    memset(assembly->stack.items + before, GAP_BYTE, header->offset - before);
    memcpy(assembly->stack.items + header->offset, bytes, header->size);
    assembly->has_gaps |= header->offset > before;
    assembly->stack.count = end;
    return true;
}

static bool add_frames(struct copy_assembly *assembly, const struct piece_header *header,
                       const uint8_t *bytes)
{
    size_t before = assembly->frames.count, added = header->size / sizeof(struct chain_frame);
    if (added == 0)
        return true;
    if (before + added > MAX_CHAIN_FRAMES || !vec_reserve(&assembly->frames, before + added))
        return false;
    memcpy(assembly->frames.items + before, bytes, added * sizeof(struct chain_frame));
    assembly->frames.count += added;
    return true;
}

void copy_assembly_add(struct copy_assembly *assembly, const struct perf_event_header *sample)
{
    static const struct perf_event_attr attr = { .sample_type = PIECE_SAMPLE_TYPE };
    struct record piece;
    struct piece_header header;
    if (!record_decode(&piece, &attr, sample, sample->size) ||
        piece.sample.raw_size < sizeof header) {
        copy_assembly_discard(assembly);
        return;
    }
    memcpy(&header, piece.sample.raw, sizeof header);
    if (header.index == 0) {
        assembly->stack.count = assembly->frames.count = assembly->served_event = 0;
        assembly->tid = piece.tid;
        assembly->has_gaps = false;
        assembly->is_intact = true;
    } else if (header.index != assembly->last.index + 1) {
        assembly->is_intact = false;
    }
    assembly->last = header;
    if (assembly->read_bytes)
        *assembly->read_bytes = header.sent_bytes;
    const uint8_t *bytes = piece.sample.raw + sizeof header;
    if (!assembly->is_intact || header.size > piece.sample.raw_size - sizeof header)
        assembly->is_intact = false;
    else if (header.kind == PIECE_OF_STACK)
        assembly->is_intact = add_stack(assembly, &header, bytes);
    else
        assembly->is_intact = add_frames(assembly, &header, bytes);
}

void copy_assembly_discard(struct copy_assembly *assembly)
{
    assembly->is_intact = false;
}

/* One event may interrupt another between its copy and its sample. The thread has not run in
 * between, so the second copy serves both samples. */
static bool belongs_to(const struct copy_assembly *assembly, const struct record *record)
{
    const struct arch *arch = arch_native();
    return assembly->is_intact && assembly->last.flags & PIECE_IS_LAST &&
           assembly->tid == record->tid && assembly->served_event != record->event + 1 &&
           assembly->last.sp == sample_register(&record->sample, arch->sample_index[arch->sp]);
}

void copy_assembly_fill(struct copy_assembly *assembly, struct record *record)
{
    struct sample_record *sample = &record->sample;
    const struct piece_header *last = &assembly->last;
    if (!belongs_to(assembly, record)) {
        sample->stack_shortened = true;
        return;
    }
    assembly->is_intact = assembly->served_event == 0;
    assembly->served_event = record->event + 1;
    sample->stack = assembly->stack.items;
    sample->stack_size = assembly->stack.count;
    sample->stack_ended_early = assembly->stack.count < last->wanted_bytes;
    sample->stack_shortened = last->flags & COPY_LACKED_ROOM;
    sample->stack_has_gaps = assembly->has_gaps;
    sample->hinted_bytes = last->wanted_bytes;
    sample->copy_ran_out_of_time = last->flags & COPY_RAN_OUT_OF_TIME;
    if (last->flags & COPY_HAS_CHAIN)
        sample->interpreter = (struct frame_chain){ .frames = assembly->frames.items,
                                                    .count = (uint32_t)assembly->frames.count,
                                                    .origin = CHAIN_AT_SAMPLE,
                                                    .is_cut = last->flags & COPY_CHAIN_IS_CUT,
                                                    .thread = last->thread,
                                                    .holder = last->holder };
}

void copy_assembly_free(struct copy_assembly *assembly)
{
    vec_free(&assembly->stack);
    vec_free(&assembly->frames);
}
