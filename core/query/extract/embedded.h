/* Copies the code and the source of the functions in a target's stacks. Call these after the stacks
 * are copied, and in this order. They note a lack of memory in the builder. */
#pragma once

#include "core/profile/copy.h"

void copy_source_of_stacks(struct copier *copier);
/* With the locations that give the code its lines and name what it calls. */
void copy_code_of_stacks(struct copier *copier);
