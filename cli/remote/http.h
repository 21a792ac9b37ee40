/* One request to a server, tried again for as long as its fault may pass. */
#pragma once

#include "cli/remote/remote.h"

#include <jansson.h>

/* It must be harmless to make twice. */
struct http_request {
    const char *method;
    const char *path;          /* below the server's base; or a whole URL, which gets no token */
    const struct buffer *body; /* or NULL */
    const char *body_type;
    /* The word that shows progress on a terminal. With one, the transfer may be large and slow. */
    const char *activity;
};

/* Zero-initialise it. */
struct http_reply {
    long status; /* 0 if none came */
    struct buffer body;
    unsigned tries;
};

/* Fails unless the status is one of success. A request with a token follows no redirect. If the
 * signals that end a process are blocked, one that is pending cancels it. */
bool http_ask(const struct remote *remote, const struct http_request *request,
              struct http_reply *reply, struct error *err) MUST_CHECK;
void http_reply_free(struct http_reply *reply);

/* A new reference, or NULL unless the body is JSON. */
json_t *http_reply_json(const struct http_reply *reply);
/* A string member, or "". */
const char *json_text(const json_t *object, const char *key);
