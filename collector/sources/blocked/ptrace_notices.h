/* Explains why a thread's stack could not be read, and how to fix that. */
#pragma once

#include "collector/permissions/privileges.h"
#include "collector/sources/blocked/stack_reader.h"
#include "core/profile/builder.h"

/* Returns kernel.yama.ptrace_scope, or 0 on a kernel without Yama. */
int yama_scope(void);
/* The scopes above 0, named for who may be read or who may read. */
enum { YAMA_DESCENDANTS = 1, YAMA_CAPABILITY, YAMA_NOBODY };
/* Returns how this user can get permission to read all of their own processes. */
struct remedy remedy_for_yama(int scope);

/* Adds nothing unless the result is a denial. */
void add_ptrace_notice(struct builder *builder, enum read_result denial, int yama_scope);
