/* Gathers the frames of one sample of `perf script`, innermost first, and makes a stack of them. */
#pragma once

#include "collector/perf_script/lines.h"
#include "core/base/buffer.h"
#include "core/profile/builder.h"

/* What one text of a frame means. */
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
/* The text begins with an address. A lack of memory is left in the builder. */
void chain_add(struct chain *chain, const char *text, bool on_sample_line);
/* For the frame added last. */
void chain_set_source(struct chain *chain, const struct source_line *source);
/* Leaves the chain empty. */
stack_id chain_take_stack(struct chain *chain);
