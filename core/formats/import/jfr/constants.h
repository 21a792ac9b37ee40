/* Makes the profile's stacks, threads and labels from a chunk's constants, each only once. */
#pragma once

#include "core/formats/import/jfr/values.h"
#include "core/formats/import/parts.h"

struct jfr_frame {
    frame_id method;
    uint32_t line;
    bool is_inlined;
};

/* Set the builder, and zero the rest. It serves all chunks of a file. */
struct jfr_maker {
    struct builder *builder;
    uint32_t pid;
    struct map process_by_pid;
    bool has_truncated_stacks;

    struct buffer class_name, name, descriptor, scratch;
    VEC(struct jfr_frame) frames;
};

void jfr_maker_free(struct jfr_maker *maker);

/* Each takes a reference, and returns 0 if the chunk lacks the constant. */
stack_id jfr_stack(struct jfr_maker *maker, struct jfr_chunk *chunk, struct jfr_value trace);
thread_id jfr_thread(struct jfr_maker *maker, struct jfr_chunk *chunk, struct jfr_value thread);
/* Returns the label `class`, with a name as Java source has it. */
label_set_id jfr_class_label(struct jfr_maker *maker, struct jfr_chunk *chunk,
                             struct jfr_value class);
/* Returns a set of one label. */
label_set_id jfr_label(struct builder *builder, const char *key, const char *value);
