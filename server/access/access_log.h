/* Logs one line for each request. A client cannot put a secret or a line break into the log. Any
 * thread may call these. */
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

/* What is logged about a request. It is a copy, because the line is written after the request is
 * freed. */
struct log_record {
    char peer[INET6_ADDRSTRLEN], forwarded_for[INET6_ADDRSTRLEN];
    char user[MAX_TOKEN_NAME + 1];
    const char *method;
    struct loggable_path path;
    unsigned status;
    uint64_t bytes_in, bytes_out;
    int64_t duration_ns;
    char failure[256]; /* the error text of a 5xx reply */
};

/* `forwarded_for` is the X-Forwarded-For header, or NULL. */
void log_record_set_client(struct log_record *log_record, const struct sockaddr *peer,
                           const char *forwarded_for);
/* Parts of the path that may be secrets become "-". */
void log_record_set_request(struct log_record *log_record, const char *method, const char *path,
                            const struct access *access);

/* If the log blocks, the line is dropped and counted, so that the server keeps running. */
void access_log_write(struct access_log *log, const struct log_record *log_record);
