#include "server/access/origins.h"

#include "server/net/host_name.h"

#include <arpa/inet.h>
#include <string.h>

bool host_is_own(const struct listener *listener, const struct public_url *url, const char *host)
{
    if (!listener->loopback || !host)
        return true;
    /* Any port will do, since an SSH tunnel may have another. */
    struct host_name name = host_name_of(host);
    struct in6_addr address;
    return name.text[0] &&
           (inet_pton(AF_INET, name.text, &address) == 1 || read_ipv6(name, &address) ||
            is_under_localhost(name.text) || strcasecmp(name.text, listener->host) == 0 ||
            strcasecmp(name.text, url->host) == 0);
}

/* Sec-Fetch-Site takes priority, because a proxy may have changed the Host header. Browsers send it
 * only over HTTPS and on loopback. */
bool origin_is_own(const struct public_url *url, const char *origin, const char *host,
                   const char *fetch_site)
{
    if (!origin)
        return true;
    if (fetch_site)
        return strcmp(fetch_site, "same-origin") == 0;
    const char *authority = after_scheme(origin);
    if (!authority)
        return false;
    if (url->host[0] && strcasecmp(host_name_of(authority).text, url->host) == 0)
        return strcasecmp(origin, url->origin) == 0;
    return host && strcasecmp(authority, host) == 0;
}
