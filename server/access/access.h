/* Who may do what. Any thread may call these. */
#pragma once

#include "core/base/error.h"
#include "server/store/store.h"

#define LOGIN_CODE_LIFETIME_NS (300 * NS_PER_SECOND)

struct access;

#define NAMED_TOKEN_PREFIX "hearth_" /* of those from `hearth token create` */

/* The given token, unless NULL or empty, signs the owner in. It is never shown: access_owner_token
 * returns a random one that does the same. NULL on failure. */
struct access *access_new(const char *given_token, struct error *err);
void access_free(struct access *access); /* accepts NULL */
const char *access_owner_token(const struct access *access);

/* The token in the value of an Authorization header, or NULL. The owner's is an admin's with no
 * name. Fails with EACCES for none or a wrong one. */
bool access_find_token(const struct access *access, struct store *store, const char *authorization,
                       struct token *token, struct error *err) MUST_CHECK;
/* Whether it may change what the token with that name added. */
bool token_may_change(const struct token *token, const char *added_by);

/* Any user can read a browser's command line, so that gets a code which works once and briefly,
 * in place of the token. A new code replaces the last. Times are those of monotonic_ns. */
bool access_issue_code(struct access *access, int64_t now, struct secret *code, struct error *err)
    MUST_CHECK;
bool access_redeem_code(struct access *access, int64_t now, const char *code);

/* A request's path, less whatever could be a secret or could forge a line. */
struct loggable_path {
    char text[512];
};
struct loggable_path loggable_path(const char *path);
