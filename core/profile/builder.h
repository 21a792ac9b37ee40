/* Adds to a profile, giving equal things one row. When memory runs out `failed` is set and sticks,
 * and the ids given from then on are valid but meaningless: call builder_check before the profile
 * is used or written. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

struct row_index {
    struct map rows_by_hash;
    size_t indexed;
};

struct function_identity {
    module_id module;
    string_id linkage_name, defined_at, folded_with;
};

/* Start from { .profile = profile }, which may already hold rows and must outlive the builder. */
struct builder {
    struct profile *profile;
    bool failed;
    struct row_index indexes[TABLE_COUNT];
    VEC(struct function_identity) function_keys; /* by function */
};

void builder_free(struct builder *builder); /* leaves the profile alone */
bool builder_check(const struct builder *builder, struct error *err) MUST_CHECK;

string_id builder_string(struct builder *builder, const char *text); /* NULL is "" */
string_id builder_bytes(struct builder *builder, const void *bytes, size_t size);
/* Adds a row of any table as the functions below do, and returns its number. */
uint32_t builder_row(struct builder *builder, enum table_id table, const void *row);
module_id builder_module(struct builder *builder, struct module module);
/* Known as `struct function` says; the first name and flags given stay. */
function_id builder_function(struct builder *builder, struct function function);
frame_id builder_frame(struct builder *builder, struct frame frame);
/* Known by module, address and generation; the frame is used only for a new row. */
location_id builder_location(struct builder *builder, struct location location);
void builder_rename(struct builder *builder, location_id location, frame_id frame);
stack_id builder_stack(struct builder *builder, stack_id caller, location_id location);
/* Changes nothing. Returns 0 if there is no such stack, and perhaps for one of the newest. */
stack_id builder_known_stack(const struct builder *builder, stack_id caller, location_id location);
/* The root for stacks that were cut for this reason. */
stack_id builder_truncated_root(struct builder *builder, enum truncation reason);
/* Adds a frame that is not code, such as RUNNABLE_NAME, to a stack, which may be 0. */
stack_id builder_marker(struct builder *builder, stack_id caller, const char *name);
process_id builder_process(struct builder *builder, struct process process); /* always a new row */
thread_id builder_thread(struct builder *builder, struct thread thread);
/* Returns the set of these labels, of which there are at most MAX_LABELS. It sorts the array and
 * ignores each `next`. */
label_set_id builder_labels(struct builder *builder, struct sample_label *labels, size_t count);

/* Returns the new event's index. Its `samples` must be empty. The default kind is EVENT_SAMPLED. */
uint32_t builder_event(struct builder *builder, struct event event);

/* Only the columns that the event has are kept. */
void builder_sample(struct builder *builder, uint32_t event, const struct sample *sample);

void builder_loss(struct builder *builder, struct loss loss);
/* The same notice is kept once. Texts are sentences; the remedy may be "". */
void builder_notice(struct builder *builder, const char *kind, const char *text,
                    const char *remedy);
void builder_fact_text(struct builder *builder, const char *key, const char *text);
void builder_fact_number(struct builder *builder, const char *key, int64_t number);
