/* Turns a sample into a stack of the profile: its user frames, unwound through the process's
 * mappings, and its kernel frames on top. */
#pragma once

#include "collector/ingest/code_lookup.h"
#include "collector/ingest/hidden_library.h"
#include "collector/modules/binaries.h"
#include "collector/modules/kernel_code.h"
#include "collector/records/stack_hints.h"
#include "collector/records/stack_roots.h"

struct stack_maker;

/* `arch` is that of the machine that took the samples, or NULL if stacks cannot be unwound.
 * `roots` and `hints`, unless NULL, learn where stacks end. Returns NULL if memory runs out. */
struct stack_maker *stack_maker_new(struct code_context *context, struct kernel_code *kernel,
                                    const struct arch *arch, struct stack_roots *roots,
                                    struct stack_hints *hints, struct mapping_sink sink);
void stack_maker_free(struct stack_maker *maker); /* accepts NULL */

/* `jit` is the JIT code of the thread's process, or NULL. */
stack_id stack_of_sample(struct stack_maker *maker, struct tracked_thread *thread,
                         struct jit_code *jit, const struct record *record);
/* Call these after the profile's stacks were emptied, and after its names were. */
void stack_maker_forget_stacks(struct stack_maker *maker);
void stack_maker_forget_names(struct stack_maker *maker);

void stack_maker_hide(struct stack_maker *maker, struct hidden_library library);
/* For a sample with only chains, a few before its turn. */
void stack_maker_prefetch(const struct stack_maker *maker, const struct tracked_process *process,
                          struct sample_record *sample);
const struct code_lookup *stack_maker_lookup(const struct stack_maker *maker);
/* Whether the last sample was of that library's own work. */
bool stack_maker_saw_hidden_work(const struct stack_maker *maker);
/* Whether a longer stack copy was possible, and would have let the last sample unwind further. */
bool stack_maker_needed_longer_copy(const struct stack_maker *maker, const struct record *record);
