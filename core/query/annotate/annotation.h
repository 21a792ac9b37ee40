/* The samples of one function, by source line and by instruction, from the profile alone.
 *
 * Transforms that drop samples apply, and so does no-inline. The others do not: they move samples
 * between functions, and no line or instruction would be true for a moved one. */
#pragma once

#include "core/disasm/disasm.h"
#include "core/profile/code_index.h"
#include "core/query/selection.h"

/* `total` counts a sample once, however often recursion passes through. */
struct hits {
    struct amount self, total;
    uint32_t depth; /* for the counting's own use */
};

/* Its self samples ran in the function's own code, not in code inlined into it. */
struct annotated_line {
    string_id file;
    uint32_t line, declaration_line; /* line 0 has the samples that no line is known for */
    struct hits hits;
};

/* Its self samples are all that were taken at it, whatever was inlined there. */
struct annotated_instruction {
    uint64_t address;
    frame_id frame; /* the innermost; 0 if not known */
    struct hits hits;
};

/* A piece of code that holds the function, or that it was inlined into. */
struct annotated_block {
    const struct code *code; /* NULL: not embedded, so it has only the sampled addresses */
    function_id function;    /* the physical one */
    struct listing listing;  /* with code, parallel to the instructions */
    VEC(struct annotated_instruction) instructions;
    struct hits hits;
};

struct placed_location {
    uint64_t address;
    location_id id;
};

/* Zero-initialise it. It borrows from the profile. */
struct annotation {
    const struct profile *profile;
    const struct event *event;
    struct amount total; /* of the selection */
    bool no_inline, knows_waiting;
    function_id function;
    size_t namesakes; /* sampled functions that the request named; the heaviest is annotated */
    struct hits hits;
    VEC(struct annotated_line) lines;   /* by file, then line */
    VEC(struct annotated_block) blocks; /* heaviest first */

    struct code_index code;
    VEC(struct placed_location) places; /* of the function's module, by address */
};

/* `ref` is as in function_ref.h. If it is NULL, the function is the one with the most self weight,
 * among those with embedded code if there are any. For this choice, a wait belongs to the innermost
 * frame that has source, or else code. */
bool annotation_build(struct annotation *annotation, const struct profile *profile,
                      const struct selection *selection, const char *ref, enum syntax syntax,
                      struct error *err) MUST_CHECK;
void annotation_free(struct annotation *annotation);

/* The innermost frame of the annotated function in a chain of inline frames, or 0. */
frame_id annotation_own_frame(const struct annotation *annotation, frame_id innermost);
/* Of code that the function was inlined into, only its own instructions are listed. */
bool annotation_lists(const struct annotation *annotation, const struct annotated_block *block,
                      const struct annotated_instruction *instruction);
/* The function that an instruction calls or jumps into, or 0 if that is not known. */
function_id annotation_target(const struct annotation *annotation,
                              const struct listed_instruction *instruction);
