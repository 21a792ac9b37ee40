/* Yama is the security module that limits which processes may read another's memory. */
#pragma once

#include "collector/permissions/privileges.h"

/* Returns kernel.yama.ptrace_scope, or 0 on a kernel without Yama. */
int yama_scope(void);
/* The scopes above 0, named for who may be read or who may read. */
enum { YAMA_DESCENDANTS = 1, YAMA_CAPABILITY, YAMA_NOBODY };
/* Returns how this user can get permission to read all of their own processes. */
struct remedy remedy_for_yama(int scope);
