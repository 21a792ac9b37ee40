#include "server/net/listener.h"

#include "core/query/select/params.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { PORTS_TO_TRY = 100, MAX_HOST = 255 };

struct endpoint {
    char host[MAX_HOST + 1];
    uint32_t port;
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool parse_endpoint(const char *address, struct endpoint *endpoint, struct error *err)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    size_t length = colon ? (size_t)(colon - address) : 0;
    bool bracketed = length > 2 && address[0] == '[' && address[length - 1] == ']';
    if (!parse_u32(&port, &endpoint->port) || *port || endpoint->port > UINT16_MAX ||
        length > MAX_HOST || (!bracketed && strcspn(address, ":[]") < length))
        return error_set(err, EINVAL,
                         "--listen takes HOST:PORT with a port up to 65535, as in 127.0.0.1:8642 "
                         "or [::1]:0, not '%.300s'",
                         address);
    if (length)
        snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)length - 2 * bracketed,
                 address + bracketed);
    return true;
}

static int listen_at(const struct addrinfo *address)
{
    SCOPED(close_fd)
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int yes = 1;
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return take_fd(&fd);
    return -1;
}

static bool describe(struct listener *listener, const char *host, struct error *err)
{
    union socket_address bound = { 0 };
    socklen_t size = sizeof bound;
    if (getsockname(listener->fd, &bound.any, &size) != 0)
        return error_errno(err, "cannot determine which port was opened");
    bool v6 = bound.any.sa_family == AF_INET6;
    uint32_t v4_address = ntohl(bound.v4.sin_addr.s_addr);
    listener->port = ntohs(v6 ? bound.v6.sin6_port : bound.v4.sin_port);
    listener->loopback = v6 ? IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr)
                            : v4_address >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (v6 ? IN6_IS_ADDR_UNSPECIFIED(&bound.v6.sin6_addr) : v4_address == INADDR_ANY)
        host = v6 ? "::1" : DEFAULT_HOST;
    snprintf(listener->host, sizeof listener->host, strchr(host, ':') ? "[%s]" : "%s", host);
    return true;
}

static bool explain(int cause, const struct endpoint *endpoint, struct error *err)
{
    const char *fix = cause == EADDRINUSE ? "stop what holds it, or choose another port with "
                                            "--listen, where port 0 picks a free one"
                      : cause == EACCES   ? "ports below 1024 need root, so choose a higher one"
                                          : "give --listen an address that this machine has";
    return error_set(err, cause == EINVAL ? EADDRNOTAVAIL : cause,
                     "cannot listen on port %u of %s: %s; %s", endpoint->port, endpoint->host,
                     strerror(cause), fix);
}

static bool open_endpoint(struct listener *listener, const struct endpoint *endpoint,
                          struct error *err)
{
    char port[16];
    snprintf(port, sizeof port, "%u", endpoint->port);
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
    int status = getaddrinfo(endpoint->host, port, &hints, &found);
    if (status != 0)
        return error_set(err, EADDRNOTAVAIL,
                         "cannot find the host '%s': %s; give --listen an address that this "
                         "machine has",
                         endpoint->host, gai_strerror(status));
    /* If the port is busy, the name's other addresses are not tried, because a browser could reach
     * either server. */
    int cause = 0;
    for (struct addrinfo *at = found; at && listener->fd < 0 && cause != EADDRINUSE;
         at = at->ai_next) {
        listener->fd = listen_at(at);
        cause = errno;
    }
    freeaddrinfo(found);
    return listener->fd >= 0 ? describe(listener, endpoint->host, err)
                             : explain(cause, endpoint, err);
}

bool listener_open(struct listener *listener, const char *address, struct error *err)
{
    struct endpoint endpoint = { DEFAULT_HOST, DEFAULT_PORT };
    if (address)
        return parse_endpoint(address, &endpoint, err) && open_endpoint(listener, &endpoint, err);
    for (struct error busy; endpoint.port < DEFAULT_PORT + PORTS_TO_TRY; endpoint.port++)
        if (open_endpoint(listener, &endpoint, &busy))
            return true;
    endpoint.port = 0;
    return open_endpoint(listener, &endpoint, err);
}

void listener_close(struct listener *listener)
{
    close_fd(&listener->fd);
}
