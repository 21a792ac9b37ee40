/* Detects a profile that shows an interpreter but not the program that it runs. Debug symbols would
 * only name more of the interpreter, so the usual advice for unnamed code would mislead. */
#pragma once

#include "core/query/views/summary/assessment.h"

/* Returns false if memory runs out. */
bool notice_interpreters(const struct assessment *a) MUST_CHECK;
