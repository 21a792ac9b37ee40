/* Explains why a thread's stack could not be read, and how to fix that. */
#pragma once

#include "collector/permissions/yama.h"
#include "collector/sources/blocked/stack_reader.h"
#include "core/profile/builder.h"

/* Adds nothing unless the result is a denial. */
void add_ptrace_notice(struct builder *builder, enum read_result denial, int yama_scope);
