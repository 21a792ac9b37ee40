/* Reading a file that may be hostile, in a process that has no other job. */
#pragma once

#include "core/base/error.h"
#include "core/profile/profile.h"

/* Limits this process's memory, CPU time and file sizes for good. It then loads the file without
 * opening any path in it. NULL on failure; an error about "-" does not name it. */
struct profile *untrusted_load(const char *path, struct error *err);
