/* What the parsers of perf maps and jitdumps share. */
#pragma once

#include "collector/symbols/jit_table.h"
#include "core/base/buffer.h"

/* Converts the CPU's cycle counter to CLOCK_MONOTONIC. The counter read `ticks` at `ns`. */
struct jit_clock {
    uint64_t ticks, ns;
    double ns_per_tick;
};

/* Zero-initialised means empty. */
struct jit_parser {
    struct jit_table table;
    uint64_t earliest;      /* the time given to entries without a plausible one */
    struct jit_clock clock; /* its `ns` is the present */
    const char *fault;      /* the first defect in the file, as a clause; or NULL */
    bool lost;              /* nothing after the fault can be read */

    /* For a jitdump. */
    bool past_header, counts_ticks;
    struct buffer debug_record; /* waits for the code that it describes */
    struct map symbol_by_code_index;
};

struct jit_format {
    /* The file grows while it is read, so this parses the complete entries at the front of the
     * bytes and returns their size. */
    size_t (*parse)(struct jit_parser *parser, const uint8_t *bytes, size_t size);
    bool has_times;
    uint64_t max_delay_ns; /* how long after code runs its entry may be written */
};

static inline void jit_parser_free(struct jit_parser *parser)
{
    jit_table_free(&parser->table);
    buffer_free(&parser->debug_record);
    map_free(&parser->symbol_by_code_index);
}

static inline void jit_parser_fail(struct jit_parser *parser, const char *fault, bool lost)
{
    parser->fault = parser->fault ? parser->fault : fault;
    parser->lost |= lost;
}

static inline void jit_parser_check_capacity(struct jit_parser *parser)
{
    if (parser->table.full)
        jit_parser_fail(parser, "it names more code than hearth keeps", true);
}
