/* The host of a recording in progress: this machine and its running processes. */
#pragma once

#include "collector/host/host.h"

/* The paths must outlive it. Returns NULL if memory runs out. */
struct host *live_host_new(const struct search_paths *paths);
void live_host_free(struct host *host); /* accepts NULL */
