/* Sends one request to a server, and retries it after transient failures. */
#pragma once

#include "cli/remote/remote.h"
#include "core/base/json_reader.h"

#include <stdatomic.h>

/* The request must be idempotent. */
struct http_request {
    const char *method;
    const char *path;          /* below the server's base; or a whole URL, which gets no token */
    const struct buffer *body; /* or NULL */
    const char *body_type;
    /* The verb for the progress line. A request with one may be large and slow. */
    const char *activity;
    const atomic_bool *is_cancelled; /* unless it is NULL, it cancels a try in place of a signal */
};

/* Zero-initialise it. */
struct http_reply {
    long status; /* 0 if none came */
    struct buffer body, json_values;
    unsigned tries;
    int64_t retry_after_ms; /* what the server asked for, or 0 */
};

/* Fails unless the status is one of success. A request with a token follows no redirect. If the
 * signals that end a process are blocked, one that is pending cancels it. */
bool http_send(const struct remote *remote, const struct http_request *request,
               struct http_reply *reply, struct error *err) MUST_CHECK;
void http_reply_free(struct http_reply *reply);

/* Returns the parsed body, which lives as long as the reply, or NULL if it is not JSON. */
const struct json *http_reply_json(struct http_reply *reply);
