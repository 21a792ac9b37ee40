/* The host in a URL or a Host header. */
#pragma once

#include "server/net/public_url.h"

#include <netinet/in.h>

/* The text is empty if the name is too long. An IPv6 address keeps its brackets. */
struct host_name {
    char text[MAX_AUTHORITY + 1];
};

const char *after_scheme(const char *url); /* NULL if it has none */
struct host_name host_name_of(const char *authority);
bool read_ipv6(struct host_name name, struct in6_addr *address);
bool is_under_localhost(const char *name);

/* Whether an absolute URL points to the machine that opens it. */
bool url_is_local(const char *url);
