#include "server/server.h"

#include "core/base/io.h"
#include "server/requests.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

enum { MAX_CONNECTIONS = 800, FILES_PER_CONNECTION = 2, OTHER_FILES = 64, FILES_WANTED = 4096 };
enum { MAX_ARENAS = 8 };
/* For a request's line and headers. A browser sends the cookies of every other application on the
 * host, and libmicrohttpd needs room for them twice. */
enum { CONNECTION_MEMORY = 192 << 10 };

#define TLS_VERSIONS "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

struct server {
    struct MHD_Daemon *daemon;
    struct site *site;
    int closed_listener; /* libmicrohttpd may use it until it stops */
};

static void on_connection(void *connections, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_remove(*context);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *context = connection_add(connections, socket);
    if (!*context)
        shutdown(socket, SHUT_RDWR);
}

/* Returns the number of connections that leaves enough descriptors for the store and for an upload
 * or export on each. */
static unsigned connection_limit(void)
{
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = { MIN(files.rlim_max, (rlim_t)FILES_WANTED), files.rlim_max };
    if (files.rlim_cur < raised.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        files = raised;
    rlim_t spare = MAX(files.rlim_cur, (rlim_t)OTHER_FILES + 16) - OTHER_FILES;
    return (unsigned)MIN(spare / FILES_PER_CONNECTION, (rlim_t)MAX_CONNECTIONS);
}

/* By default malloc spreads threads over eight arenas per CPU, and each arena keeps its peak
 * size. */
static void limit_malloc_arenas(unsigned cpus)
{
    mallopt(M_ARENA_MAX, (int)MIN(cpus + 1, (unsigned)MAX_ARENAS));
}

static struct MHD_Daemon *start_daemon(struct site *site, unsigned max_connections)
{
    /* With a thread for each connection, a heavy query blocks no other. */
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    struct MHD_OptionItem plain[] = { { MHD_OPTION_END } };
    struct MHD_OptionItem secure[] = {
        { MHD_OPTION_HTTPS_MEM_CERT, 0, site->tls.chain.data },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, site->tls.key.data },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)TLS_VERSIONS },
        { MHD_OPTION_END },
    };
    return MHD_start_daemon(site->has_tls ? flags | MHD_USE_TLS : flags, 0, NULL, NULL, on_request,
                            site, MHD_OPTION_LISTEN_SOCKET, take_fd(&site->listener.fd),
                            MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, site->connections,
                            MHD_OPTION_CONNECTION_LIMIT, max_connections,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
                            MHD_OPTION_ARRAY, site->has_tls ? secure : plain, MHD_OPTION_END);
}

static bool start(struct server *server, struct error *err)
{
    struct site *site = server->site;
    unsigned cpus = usable_cpus(), max = connection_limit();
    if (site->has_tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return error_set(err, ENOTSUP,
                         "this libmicrohttpd was built without TLS; serve behind a proxy with "
                         "--public-url");
    limit_malloc_arenas(cpus);
    work_queues_init(&site->queues, cpus);
    /* libmicrohttpd rejects every client at its limit, so old connections are evicted well below
     * it. */
    site->connections = connections_start(site->timeout_ns, max - max / 4, err);
    if (!site->connections)
        return false;
    server->daemon = start_daemon(site, max);
    return server->daemon ||
           error_set(err, EAGAIN,
                     "cannot start the HTTP server; check the limits on threads and open files "
                     "with `ulimit -u -n`");
}

struct server *server_start(struct site *site, struct error *err)
{
    struct server *server = malloc(sizeof *server);
    if (!server) {
        error_no_memory(err);
        return NULL;
    }
    *server = (struct server){ .site = site, .closed_listener = -1 };
    if (start(server, err))
        return server;
    server_stop(server);
    return NULL;
}

void server_close(struct server *server)
{
    server->site->is_closing = true;
    server->closed_listener = MHD_quiesce_daemon(server->daemon);
    shutdown(server->closed_listener, SHUT_RDWR);
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    server->site->converter.stopping = true;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    connections_stop(server->site->connections);
    close_fd(&server->closed_listener);
    free(server);
}
