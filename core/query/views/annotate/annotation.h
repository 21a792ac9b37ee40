/* The samples of one function, by source line and by instruction, using only the profile.
 *
 * Transforms that drop samples apply, and so does no-inline. The others are ignored, because they
 * move samples between functions, and a moved sample has no correct line or instruction. */
#pragma once

#include "core/disasm/disasm.h"
#include "core/query/select/selection.h"
#include "core/query/views/annotate/subject.h"

/* `total` counts a sample once, however often recursion passes through. */
struct hits {
    struct amount self, total;
    uint32_t depth; /* private: the recursion depth while counting */
};

/* A line's self samples ran in the function's own code, not in code that was inlined into it. */
struct annotated_line {
    string_id file;
    uint32_t line, declaration_line; /* line 0 has the samples whose line is unknown */
    struct hits hits;
};

/* An instruction's self samples are all those taken at it, including inlined code. */
struct annotated_instruction {
    uint64_t address;
    frame_id frame; /* the innermost; 0 if not known */
    struct hits hits;
};

/* A range of machine code that belongs to the function, or that it was inlined into. */
struct annotated_block {
    const struct code *code; /* NULL if not embedded; only sampled addresses are then listed */
    function_id function;    /* the physical one */
    struct listing listing;  /* with code, parallel to the instructions */
    VEC(struct annotated_instruction) instructions;
    struct hits hits;
};

struct located_address {
    uint64_t address;
    location_id id;
};

/* Zero-initialise it. It borrows from the profile. */
struct annotation {
    struct file_line wanted_line; /* set it beforehand to choose the function by a line */
    const struct profile *profile;
    const struct event *event;
    struct amount total; /* of the selection */
    bool no_inline, knows_waiting;
    function_id function;
    size_t namesakes; /* how many sampled functions matched; the heaviest is annotated */
    struct hits hits;
    VEC(struct annotated_line) lines;   /* by file, then line */
    VEC(struct annotated_block) blocks; /* heaviest first */

    struct code_index code;
    VEC(struct located_address) locations; /* of the function's module, by address */
};

/* `ref` names the function, or is NULL for the hottest one: see subject.h. */
bool annotation_build(struct annotation *annotation, const struct profile *profile,
                      const struct selection *selection, const char *ref, enum syntax syntax,
                      struct error *err) MUST_CHECK;
void annotation_free(struct annotation *annotation);

/* A script's function has lines, but no blocks. */
static inline bool annotation_is_of_script(const struct annotation *annotation)
{
    return annotation->profile->functions.items[annotation->function].flags & FUNCTION_SCRIPT;
}

/* Returns the innermost frame of the annotated function in a chain of inline frames, or 0. */
frame_id annotation_own_frame(const struct annotation *annotation, frame_id innermost);
/* Whether to list the instruction. In code that the function was inlined into, only its own
 * instructions are listed. */
bool annotation_shows(const struct annotation *annotation, const struct annotated_block *block,
                      const struct annotated_instruction *instruction);
/* Returns the function that an instruction calls or jumps into, or 0 if that is not known. */
function_id annotation_target(const struct annotation *annotation,
                              const struct listed_instruction *instruction);
