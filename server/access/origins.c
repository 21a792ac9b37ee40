#include "server/access/origins.h"

#include <arpa/inet.h>
#include <string.h>

/* The text is empty if the name is too long. An IPv6 address keeps its brackets. */
struct host_name {
    char text[MAX_AUTHORITY + 1];
};

static struct host_name host_name_of(const char *authority)
{
    struct host_name name = { 0 };
    const char *bracket = authority[0] == '[' ? strchr(authority, ']') : NULL;
    size_t length = bracket ? (size_t)(bracket + 1 - authority) : strcspn(authority, ":/");
    if (length < sizeof name.text)
        memcpy(name.text, authority, length);
    return name;
}

static bool read_ipv6(struct host_name name, struct in6_addr *address)
{
    name.text[strcspn(name.text, "]")] = '\0';
    return name.text[0] == '[' && inet_pton(AF_INET6, name.text + 1, address) == 1;
}

static bool is_under_localhost(const char *name)
{
    const char *last_dot = strrchr(name, '.');
    return strcasecmp(last_dot ? last_dot + 1 : name, "localhost") == 0;
}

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

static const char *after_scheme(const char *url)
{
    const char *slashes = strstr(url, "://");
    return slashes ? slashes + strlen("://") : NULL;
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

bool url_is_local(const char *url)
{
    struct host_name name = host_name_of(after_scheme(url));
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, name.text, &v4) == 1)
        return v4.s_addr == INADDR_ANY || ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (read_ipv6(name, &v6))
        return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
    return is_under_localhost(name.text);
}
