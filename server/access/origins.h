/* Keeps the pages of other sites out. The headers may be NULL. */
#pragma once

#include "server/net/listener.h"
#include "server/net/public_url.h"

/* A web page can point a DNS name of its own at loopback, and would then pass for this server's
 * page. So on loopback, the Host header must be one that DNS cannot move, or the public URL's. */
bool host_is_own(const struct listener *listener, const struct public_url *url, const char *host);

/* Whether a request comes from this server's own pages, or from no page's script or form. */
bool origin_is_own(const struct public_url *url, const char *origin, const char *host,
                   const char *fetch_site);

/* Whether an absolute URL leads to whichever machine opens it. */
bool url_is_local(const char *url);
