/* A line for each request. Nothing that a client sends can put a secret in it, or break it in two.
 * Any thread may call these. */
#pragma once

#include "server/access/access.h"

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>

/* Start from ACCESS_LOG_OFF. */
struct access_log {
    int fd; /* negative for no log */
    pthread_mutex_t lock;
    bool is_stuck;
    atomic_uint_fast64_t lost_lines;
};

#define ACCESS_LOG_OFF                \
    {                                 \
        -1, PTHREAD_MUTEX_INITIALIZER \
    }

/* What is told of a request. It is a copy, since the line is written when the request is gone. */
struct visit {
    char peer[INET6_ADDRSTRLEN], forwarded_for[INET6_ADDRSTRLEN];
    char asker[LONGEST_TOKEN_NAME + 1];
    const char *method;
    struct loggable_path path;
    unsigned status;
    uint64_t bytes_in, bytes_out;
    int64_t duration_ns;
    char failure[256]; /* the reply, if the fault is the server's */
};

/* `forwarded_for` is the X-Forwarded-For header, or NULL. */
void visit_set_client(struct visit *visit, const struct sockaddr *peer, const char *forwarded_for);
/* Parts of the path that may be secrets become "-". */
void visit_set_request(struct visit *visit, const char *method, const char *path,
                       const char *owner_token);

/* A line that the log cannot take soon is counted as lost, so that the server goes on. */
void access_log_write(struct access_log *log, const struct visit *visit);
