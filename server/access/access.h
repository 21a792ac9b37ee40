/* Authentication and permissions. Any thread may call these. */
#pragma once

#include "core/base/error.h"
#include "server/store/store.h"

#define LOGIN_CODE_LIFETIME_NS (300 * NS_PER_SECOND)

struct access;

#define NAMED_TOKEN_PREFIX "hearth_" /* of the tokens from `hearth token create` */

/* The given token, unless NULL or empty, signs the owner in. It is never shown: access_owner_token
 * returns a random one that does the same. Returns NULL on failure. */
struct access *access_new(const char *given_token, struct error *err);
void access_free(struct access *access); /* accepts NULL */
const char *access_owner_token(const struct access *access);
/* Whether the text contains either of the owner's tokens. */
bool text_has_owner_token(const struct access *access, const char *text);

/* Looks up the token in an Authorization header, which may be NULL. The owner's token has the admin
 * role and no name. Fails with EACCES if the token is missing or wrong. */
bool access_find_token(const struct access *access, struct store *store, const char *authorization,
                       struct token *token, struct error *err) MUST_CHECK;
/* Whether the token may change what the token named `added_by` added. */
bool token_may_change(const struct token *token, const char *added_by);

/* Any user can read a browser's command line, so the browser gets a short-lived, single-use code
 * instead of the token. A new code replaces the previous one. Times come from monotonic_ns. */
bool access_issue_code(struct access *access, int64_t now, struct secret *code, struct error *err)
    MUST_CHECK;
bool access_redeem_code(struct access *access, int64_t now, const char *code);

/* A request's path, without anything that could be a secret or could forge a log line. */
struct loggable_path {
    char text[512];
};
struct loggable_path loggable_path(const char *path);
