/* Parses the two files in which runtimes name their code: perf-PID.map and jitdump. Both grow while
 * they are read, so each parser takes the whole entries at the front of the bytes and gives how
 * many bytes that was. */
#pragma once

#include "collector/symbols/jit_table.h"
#include "core/base/buffer.h"

/* Turns the CPU's cycle counter into CLOCK_MONOTONIC: it read `ticks` at `ns`. */
struct jit_clock {
    uint64_t ticks, ns;
    double ns_per_tick;
};

/* Zero-initialised means empty. */
struct jit_parser {
    struct jit_table table;
    uint64_t earliest;      /* the time for entries without one that can be believed */
    struct jit_clock clock; /* its `ns` is the present */
    const char *fault;      /* the first, as a clause; or NULL */
    bool lost;              /* nothing after the fault can be read */

    bool past_header, counts_ticks;
    struct buffer debug_record; /* waits for the code that it describes */
    struct map piece_by_code_index;
};

size_t jit_parse_map(struct jit_parser *parser, const uint8_t *bytes, size_t size);
size_t jit_parse_dump(struct jit_parser *parser, const uint8_t *bytes, size_t size);
void jit_parser_free(struct jit_parser *parser);
