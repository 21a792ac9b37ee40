/* A request for the inline frames and source lines of some locations of one module, together with
 * the results. It points to nothing that either side keeps, so it can pass between threads. */
#pragma once

#include "core/profile/builder.h"

/* The texts are ids in the batch's own strings. */
struct source_frame {
    uint32_t linkage_name;
    uint32_t name; /* empty if it follows from the linkage name by demangling */
    uint32_t file, line, declaration_line, discriminator;
    uint32_t defined_at; /* one more than the id of the function's `defined_at`; 0 if not known */
};

struct line_lookup {
    uint64_t address;
    location_id location;
    uint32_t first_frame, frame_count; /* innermost first; none where DWARF has nothing */
};

struct line_batch {
    module_id module;
    VEC(struct line_lookup) lookups;
    VEC(struct source_frame) frames;
    struct interner strings;
    const char *problem; /* a constant phrase for what was wrong with the DWARF, or NULL */
    bool failed;         /* memory ran out */
};

uint32_t line_batch_string(struct line_batch *batch, const char *text); /* NULL is "" */
/* Applies the results to the batch's locations. One that has a name from a symbol keeps it as its
 * outermost function, since callers use that name. */
void line_batch_apply(const struct line_batch *batch, struct builder *builder);
void line_batch_free(struct line_batch *batch); /* leaves it zeroed */
