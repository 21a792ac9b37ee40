/* Who may do what. Any thread may call these. */
#pragma once

#include "core/base/error.h"
#include "server/listener.h"

/* Each allows what those before it do. */
enum privilege { PRIVILEGE_NONE, PRIVILEGE_READ, PRIVILEGE_OWNER };

#define LOGIN_CODE_LIFETIME_NS (300 * NS_PER_SECOND)

struct secret {
    char text[33];
};

struct access;

/* The owner's token is random if NULL or empty. NULL on failure. */
struct access *access_new(const char *owner_token, struct error *err);
void access_free(struct access *access); /* accepts NULL */
const char *access_owner_token(const struct access *access);

/* What the value of an Authorization header, or NULL, allows. */
enum privilege access_privilege(const struct access *access, const char *authorization);

/* Any user can read a browser's command line, so that gets a code which works once and briefly,
 * in place of the token. A new code replaces the last. Times are those of monotonic_ns. */
bool access_issue_code(struct access *access, int64_t now, struct secret *code, struct error *err)
    MUST_CHECK;
bool access_redeem_code(struct access *access, int64_t now, const char *code);

/* A web page can point a DNS name of its own at loopback, and would then pass for this server's
 * page. So on loopback, the Host header must be one that DNS cannot move. Accepts NULL. */
bool access_allows_host(const struct listener *listener, const char *host_header);
