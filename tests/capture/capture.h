/* A capture holds everything that a runtime's reader was given and read during a real recording, so
 * that a test can run the reader again without the process.
 *
 * It is a gzipped sequence of events: a type, a size and that many bytes, padded to a multiple
 * of 8. Memory comes before the call that read it. Numbers are 64 bits and little-endian. */
#pragma once

#include "collector/runtimes/reader/reader.h"

enum capture_event {
    CAPTURE_RUNTIME = 1, /* the name of a file by which it is detected */
    CAPTURE_MAPS,        /* the text of /proc/PID/maps */
    CAPTURE_MEMORY,      /* an address, then one block, or nothing if that was unreadable */
    CAPTURE_ATTACH,      /* struct captured_process */
    CAPTURE_SAMPLE,      /* struct captured_sample, then its parts in the order of their counts */
    CAPTURE_PRESERVED,   /* the `preserved` registers of each frame of the next sample */
};

struct captured_process {
    uint64_t pid, inner_pid, time;
};

struct captured_sample {
    uint64_t time, tid, is_whole, in_kernel, register_mask;
    uint64_t chain_origin, chain_delay_ns, chain_is_cut, chain_thread, chain_holder;
    uint64_t frame_count, chain_count, stack_size, names_size; /* the registers come first */
};

/* Each has two texts among the names: its function's, or "" if it has none, and its module's. */
struct captured_frame {
    uint64_t pc, sp, fp, is_interrupted;
};

/* Appends a line for the thread, and one for each frame of what the reader made of the stack. */
void describe_stack(struct buffer *out, const struct reader_context *context, void *state,
                    const struct native_stack *native, const u32_vec *named, bool is_complete);

/* Returns false if the file cannot be read. */
bool capture_load(struct buffer *bytes, const char *path);
/* Appends the description of each sample. The bytes may be damaged, and must be 8-byte aligned. */
void capture_replay(const uint8_t *bytes, size_t size, struct buffer *out);
/* Changes one word of the capture, in a way that the three numbers choose. */
void capture_damage(struct buffer *bytes, uint32_t place, uint8_t how, uint32_t operand);
