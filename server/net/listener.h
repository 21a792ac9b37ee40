/* The listening socket. It is opened apart from the server, so that a busy port fails before any
 * work is done and while the process may still be root. */
#pragma once

#include "core/base/error.h"

#define DEFAULT_HOST "127.0.0.1"
enum { DEFAULT_PORT = 8642 };

/* Start from { .fd = -1 }. */
struct listener {
    int fd;
    char host[260]; /* as written in a URL on this machine, so IPv6 is in brackets */
    unsigned port;
    bool loopback; /* only this machine can connect */
};

/* The address is HOST:PORT, [IPV6]:PORT or PORT, where port 0 picks a free one. NULL is the default
 * address, or the next free port after it. A malformed address fails with EINVAL. */
bool listener_open(struct listener *listener, const char *address, struct error *err) MUST_CHECK;
void listener_close(struct listener *listener);
