/* Baseline code has no source positions. It has a piece of machine code for each instruction of its
 * bytecode, so matching the two needs the size of each instruction. */
#pragma once

#include "collector/runtimes/node/heap.h"

enum { V8_OPCODES = 256, V8_OPERAND_SCALES = 3 };

struct v8_bytecode_sizes {
    uint8_t by_scale[V8_OPERAND_SCALES][V8_OPCODES]; /* 0 if unknown */
};

/* The sizes must be zeroed. */
void v8_bytecode_sizes_read(struct v8_bytecode_sizes *sizes, const struct v8_heap *heap,
                            const export_tables *exports);

struct v8_span {
    uint64_t start; /* an offset in the machine code */
    uint32_t bytecode_offset;
};

typedef VEC(struct v8_span) v8_spans;

/* Fills the empty list, or leaves it empty unless the table and the bytecode end together. Returns
 * false if memory runs out. */
bool v8_baseline_spans(v8_spans *spans, const struct v8_bytecode_sizes *sizes,
                       const struct buffer *table, const struct buffer *bytecode) MUST_CHECK;
