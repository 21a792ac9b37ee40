/* Where people reach the server, if that is not where it listens: behind a reverse proxy, or under
 * a name of its own. */
#pragma once

#include "core/base/error.h"

enum { MAX_AUTHORITY = 270, MAX_PREFIX = 200 };

/* Zero-initialised means that there is none. */
struct public_url {
    char origin[MAX_AUTHORITY + 16]; /* as a browser writes it: "https://example.org:8443" */
    char host[MAX_AUTHORITY + 1];    /* without the port; IPv6 is in brackets */
    char prefix[MAX_PREFIX + 1];     /* "/hearth", or "" */
};

/* A malformed URL fails with EINVAL. */
bool public_url_parse(struct public_url *url, const char *text, struct error *err) MUST_CHECK;
/* Returns a request's path without the prefix, which a proxy may have removed already. The prefix
 * alone becomes "". */
const char *public_url_strip(const struct public_url *url, const char *path);
/* Whether the text is HOST or HOST:PORT, and so is safe to make a URL with. */
bool is_authority(const char *text);
