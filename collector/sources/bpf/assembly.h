/* Joins the pieces of a copy as they come out of one ring, and hands the copy to its sample. */
#pragma once

#include "collector/records/record.h"
#include "collector/sources/bpf/protocol.h"

/* What stands in for pages that could not be read. Unlike zero, it cannot end a stack. */
enum { GAP_BYTE = 0xa5 };

/* The fields of a sample of the output event. Its loss records must look like any event's. */
enum {
    PIECE_SAMPLE_TYPE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                        PERF_SAMPLE_CPU | PERF_SAMPLE_RAW
};

/* A zeroed struct is empty. It never holds more than one copy. */
struct copy_assembly {
    VEC(uint8_t) stack;
    VEC(struct chain_frame) frames;
    volatile uint32_t *read_bytes; /* unless NULL, it tells the program how far the ring is read */
    struct piece_header last;
    uint32_t tid;
    uint32_t served_event; /* plus one; 0 until a sample has taken the copy */
    bool is_intact, has_gaps;
};

/* `sample` is one of the program's output event. */
void copy_assembly_add(struct copy_assembly *assembly, const struct perf_event_header *sample);
/* Call it where the ring lost records, since a copy's sample may be among them. */
void copy_assembly_discard(struct copy_assembly *assembly);
/* Points the sample at its copy, which is valid until the next piece. If the last copy is not this
 * sample's, the sample is left without a stack. */
void copy_assembly_fill(struct copy_assembly *assembly, struct record *record);
void copy_assembly_free(struct copy_assembly *assembly);
