/* Turns a sample into a stack of the profile: its user frames, unwound through the process's
 * mappings, and its kernel frames on top. */
#pragma once

#include "collector/code/binaries.h"
#include "collector/code/kernel_code.h"
#include "collector/records/stack_roots.h"
#include "collector/stacks/code_lookup.h"

struct stack_maker;

/* `host` is the machine that took the samples, or NULL if its stacks cannot be unwound. `roots`,
 * unless NULL, learns where stacks end. NULL when memory runs out. */
struct stack_maker *stack_maker_new(struct code_context *context, const struct arch *host,
                                    struct stack_roots *roots, struct mapping_sink sink);
void stack_maker_free(struct stack_maker *maker); /* accepts NULL */

/* As kernel_code_load. */
void stack_maker_load_kernel(struct stack_maker *maker);
/* Takes a record of the kernel's mappings or symbols. */
void stack_maker_note_kernel(struct stack_maker *maker, const struct record *record);
/* As kernel_code_function. */
const char *stack_maker_kernel_function(struct stack_maker *maker, uint64_t *address);

/* `jit` is the generated code of the thread's process, or NULL. */
stack_id stack_of_sample(struct stack_maker *maker, struct live_thread *thread,
                         struct jit_code *jit, const struct record *record);
/* Whether the sample that was last made a stack needed more than its copy, which could have been
 * longer. */
bool stack_maker_fell_short(const struct stack_maker *maker, const struct record *record);
