/* Rejects requests from other sites' pages. The headers may be NULL. */
#pragma once

#include "server/net/listener.h"
#include "server/net/public_url.h"

/* Guards against DNS rebinding, where a page points its own DNS name at loopback to pass for this
 * server's page. On loopback, the Host header must be one that DNS cannot redirect, or the public
 * URL's. */
bool host_is_own(const struct listener *listener, const struct public_url *url, const char *host);

/* Whether a request comes from this server's own pages, or not from a page's script or form at
 * all. */
bool origin_is_own(const struct public_url *url, const char *origin, const char *host,
                   const char *fetch_site);
