/* Finds the folder of a cgroup in the hierarchy that perf events use. */
#pragma once

#include "core/base/error.h"

/* The name is as in /proc/PID/cgroup, or a whole path. Gives a descriptor, or -1 on failure. */
int cgroup_open(const char *name, struct error *err);
