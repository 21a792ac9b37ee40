#include "server/net/host_name.h"

#include <arpa/inet.h>
#include <string.h>

struct host_name host_name_of(const char *authority)
{
    struct host_name name = { 0 };
    const char *bracket = authority[0] == '[' ? strchr(authority, ']') : NULL;
    size_t length = bracket ? (size_t)(bracket + 1 - authority) : strcspn(authority, ":/");
    if (length < sizeof name.text)
        memcpy(name.text, authority, length);
    return name;
}

bool read_ipv6(struct host_name name, struct in6_addr *address)
{
    name.text[strcspn(name.text, "]")] = '\0';
    return name.text[0] == '[' && inet_pton(AF_INET6, name.text + 1, address) == 1;
}

bool is_under_localhost(const char *name)
{
    const char *last_dot = strrchr(name, '.');
    return strcasecmp(last_dot ? last_dot + 1 : name, "localhost") == 0;
}

const char *after_scheme(const char *url)
{
    const char *slashes = strstr(url, "://");
    return slashes ? slashes + strlen("://") : NULL;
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
