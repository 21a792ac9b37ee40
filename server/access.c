#include "server/access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { LONGEST_TOKEN = 512, SHA256_SIZE = 32 };

struct access {
    char owner_token[LONGEST_TOKEN + 1];
    pthread_mutex_t code_lock;
    struct secret code; /* empty once used */
    int64_t code_expiry;
};

static bool make_secret(struct secret *secret, struct error *err)
{
    uint8_t bytes[sizeof secret->text / 2];
    if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof bytes, 0)) != sizeof bytes)
        return error_errno(err, "cannot get random bytes for a token");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret->text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* Digests are compared, so that the time taken tells neither the secret's bytes nor its length. */
static bool same_secret(const char *secret, const char *offered)
{
    uint8_t a[SHA256_SIZE], b[SHA256_SIZE];
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, secret, strlen(secret), a) == 0 &&
           gnutls_hash_fast(GNUTLS_DIG_SHA256, offered, strlen(offered), b) == 0 &&
           gnutls_memcmp(a, b, sizeof a) == 0;
}

static bool check_token(const char *token, struct error *err)
{
    size_t length = 0;
    while (isgraph((unsigned char)token[length]))
        length++;
    return (!token[length] && length <= LONGEST_TOKEN) ||
           error_set(err, EINVAL,
                     "HEARTH_TOKEN must be at most %d ASCII characters without spaces; unset it "
                     "for a random token",
                     LONGEST_TOKEN);
}

struct access *access_new(const char *owner_token, struct error *err)
{
    struct secret random_token;
    bool given = owner_token && owner_token[0];
    if (!(given ? check_token(owner_token, err) : make_secret(&random_token, err)))
        return NULL;
    struct access *access = calloc(1, sizeof *access);
    if (!access) {
        error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&access->code_lock, NULL);
    snprintf(access->owner_token, sizeof access->owner_token, "%s",
             given ? owner_token : random_token.text);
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

enum privilege access_privilege(const struct access *access, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return PRIVILEGE_NONE;
    const char *token = authorization + strlen(scheme);
    return same_secret(access->owner_token, token + strspn(token, " ")) ? PRIVILEGE_OWNER
                                                                        : PRIVILEGE_NONE;
}

bool access_issue_code(struct access *access, int64_t now, struct secret *code, struct error *err)
{
    if (!make_secret(code, err))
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

bool access_allows_host(const struct listener *listener, const char *host_header)
{
    if (!listener->loopback || !host_header)
        return true;
    /* Any port will do, since an SSH tunnel may have another. */
    bool bracketed = host_header[0] == '[';
    size_t length = strcspn(host_header + bracketed, bracketed ? "]" : ":");
    char name[sizeof listener->host];
    if (length >= sizeof name)
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host_header + bracketed);
    struct in6_addr address;
    const char *last_label = strrchr(name, '.');
    return inet_pton(bracketed ? AF_INET6 : AF_INET, name, &address) == 1 ||
           strcasecmp(last_label ? last_label + 1 : name, "localhost") == 0 ||
           strcasecmp(name, listener->host) == 0;
}
