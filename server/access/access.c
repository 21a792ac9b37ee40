#include "server/access/access.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MAX_TOKEN = 512 };

struct access {
    char owner_token[MAX_TOKEN + 1], given_token[MAX_TOKEN + 1];
    pthread_mutex_t code_lock;
    struct secret code; /* empty once used */
    int64_t code_expiry;
};

static bool check_token(const char *token, struct error *err)
{
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    return (!token[length] && length <= MAX_TOKEN) ||
           error_set(err, EINVAL,
                     "HEARTH_TOKEN must be at most %d ASCII characters without spaces; unset it "
                     "for a random token",
                     MAX_TOKEN);
}

struct access *access_new(const char *given_token, struct error *err)
{
    struct secret random_token;
    bool given = given_token && given_token[0];
    if ((given && !check_token(given_token, err)) || !secret_make(&random_token, err))
        return NULL;
    struct access *access = calloc(1, sizeof *access);
    if (!access) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&access->code_lock, NULL);
    snprintf(access->owner_token, sizeof access->owner_token, "%s", random_token.text);
    snprintf(access->given_token, sizeof access->given_token, "%s",
             given ? given_token : random_token.text);
    return access;
}

void access_free(struct access *access)
{
    if (access)
        pthread_mutex_destroy(&access->code_lock);
    free(access);
}

const char *access_owner_token(const struct access *access)
{
    return access->owner_token;
}

bool text_has_owner_token(const struct access *access, const char *text)
{
    return strstr(text, access->owner_token) || strstr(text, access->given_token);
}

bool access_find_token(const struct access *access, struct store *store, const char *authorization,
                       struct token *token, struct error *err)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return error_set(err, EACCES, "this needs the header `Authorization: Bearer TOKEN`; %s",
                         store_is_persistent(store)
                             ? "`hearth token create` makes one, on the server"
                             : "the token is in the URL that hearth printed");
    const char *secret = authorization + strlen(scheme);
    secret += strspn(secret, " ");
    if (same_secret(access->owner_token, secret) || same_secret(access->given_token, secret)) {
        *token = (struct token){ .privilege = PRIVILEGE_ADMIN };
        return true;
    }
    if (store_find_token(store, secret, token, err))
        return true;
    if (err->code == ENOENT)
        error_set(err, EACCES, "the token is wrong%s",
                  store_is_persistent(store)
                      ? ", or was revoked; `hearth token create` makes one, on the server"
                      : "; use the URL that hearth printed when this server started");
    return false;
}

bool token_may_change(const struct token *token, const char *added_by)
{
    return token->privilege == PRIVILEGE_ADMIN ||
           (token->privilege == PRIVILEGE_WRITE && added_by && strcmp(token->name, added_by) == 0);
}

bool access_issue_code(struct access *access, int64_t now, struct secret *code, struct error *err)
{
    if (!secret_make(code, err))
        return false;
    pthread_mutex_lock(&access->code_lock);
    access->code = *code;
    access->code_expiry = now + LOGIN_CODE_LIFETIME_NS;
    pthread_mutex_unlock(&access->code_lock);
    return true;
}

bool access_redeem_code(struct access *access, int64_t now, const char *code)
{
    pthread_mutex_lock(&access->code_lock);
    bool valid =
        access->code.text[0] && now < access->code_expiry && same_secret(access->code.text, code);
    if (valid)
        access->code = (struct secret){ 0 };
    pthread_mutex_unlock(&access->code_lock);
    return valid;
}

/* A mangled link has its secret in an unexpected place, so any run of hex digits longer than an ID
 * is hidden too. */
struct loggable_path loggable_path(const char *path)
{
    struct loggable_path safe = { 0 };
    size_t size = 0;
    for (const char *at = path; *at && size < sizeof safe.text - 1;) {
        size_t hidden = strspn(at, "0123456789abcdefABCDEF");
        if (at - path >= 3 && strncmp(at - 3, "/s/", 3) == 0)
            hidden = strcspn(at, "/");
        else if (hidden < sizeof(struct short_id))
            hidden = 0;
        if (hidden)
            safe.text[size++] = '-';
        else
            safe.text[size++] = isgraph((unsigned char)*at) && !strchr("\"\\", *at) ? *at : '?';
        at += MAX(hidden, 1);
    }
    return safe;
}
