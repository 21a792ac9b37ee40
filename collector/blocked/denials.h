/* Says why a thread's stack may not be read, and what to do about it. */
#pragma once

#include "collector/blocked/probe.h"
#include "collector/events/rights.h"
#include "core/profile/builder.h"

/* kernel.yama.ptrace_scope, or 0 on a kernel without Yama. */
int yama_scope(void);
/* Whom each scope above 0 lets a process read. */
enum { YAMA_DESCENDANTS = 1, YAMA_CAPABILITY, YAMA_NOBODY };
/* How this user can get to read any of their processes. */
struct remedy remedy_for_yama(int scope);

/* Adds nothing for a result that is no denial. */
void notice_denial(struct builder *builder, enum probe_result denial, int yama_scope);
