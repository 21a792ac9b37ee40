/* Opens a URL in the user's browser. */
#pragma once

#include "core/base/error.h"

#include <sys/types.h>

/* Whether BROWSER names one, or there is a display for xdg-open. */
bool browser_available(void);
/* Starts it in a session of its own, so that Ctrl-C leaves it open. The caller reaps *pid. */
bool browser_open(const char *url, pid_t *pid, struct error *err) MUST_CHECK;
