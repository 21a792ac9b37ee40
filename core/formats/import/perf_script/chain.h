/* Collects the frames of one sample of `perf script`, innermost first, and turns them into a
 * stack. */
#pragma once

#include "core/base/buffer.h"
#include "core/formats/import/perf_script/lines.h"
#include "core/profile/builder.h"

/* The parsed form of one distinct frame line. */
struct known_frame {
    uint64_t address;
    module_id module;
    string_id symbol;
    bool inlined, has_module, has_start;
    uint32_t start; /* of its function, within a page, which is the same wherever that is mapped */
    location_id location; /* when it stands alone, without a source line; 0 until needed */
};

struct chain_link {
    uint32_t known;
    string_id file;
    uint32_t line;
    bool inlined;
};

/* Start from { builder }. */
struct chain {
    struct builder *builder;
    VEC(struct chain_link) links;
    struct interner texts;
    VEC(struct known_frame) known; /* by text */
    struct map frame_by_symbol, first_start_by_symbol;
    struct buffer scratch;
};

void chain_free(struct chain *chain);
/* The text must begin with an address. Running out of memory is noted in the builder. */
void chain_add(struct chain *chain, const char *text, bool on_sample_line);
/* Sets the source line of the frame that was added last. */
void chain_set_source(struct chain *chain, const struct source_line *source);
/* Leaves the chain empty. */
stack_id chain_take_stack(struct chain *chain);
