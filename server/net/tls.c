#include "server/net/tls.h"

#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/x509.h>
#include <string.h>

enum { MAX_PEM = 1 << 20 };

static bool read_pem(struct buffer *into, const char *flag, const char *path, struct error *err)
{
    SCOPED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : 1;
    while (got > 0 && into->size < MAX_PEM)
        got = read_some(fd, into, MAX_PEM);
    if (got >= 0)
        return true;
    error_errno(err, "cannot read %s %s", flag, path);
    return error_append(err, err->code == EACCES ? "; let this user read it, or start as root with "
                                                   "--user, which reads it first"
                                                 : "; check the path");
}

/* Returns the text up to the first NUL, which is what libmicrohttpd will use. */
static gnutls_datum_t datum_of(struct buffer *pem)
{
    const char *text = buffer_text(pem);
    return (gnutls_datum_t){ (unsigned char *)text, (unsigned)strlen(text) };
}

static bool check_certificate(struct tls *tls, const char *path, struct error *err)
{
    gnutls_x509_crt_t first;
    gnutls_datum_t pem = datum_of(&tls->chain);
    if (gnutls_x509_crt_init(&first) < 0)
        return error_no_memory(err);
    int status = gnutls_x509_crt_import(first, &pem, GNUTLS_X509_FMT_PEM);
    if (status >= 0)
        tls->expires = gnutls_x509_crt_get_expiration_time(first);
    gnutls_x509_crt_deinit(first);
    return status >= 0 ||
           error_set(err, EBADMSG, "--cert %s holds no certificate; %s", path,
                     strstr(buffer_text(&tls->chain), "PRIVATE KEY-----")
                         ? "it holds a key, which goes with --key"
                         : "give it the PEM file that has -----BEGIN CERTIFICATE-----");
}

static bool check_key(struct tls *tls, const char *path, struct error *err)
{
    const char *text = buffer_text(&tls->key);
    if (strstr(text, "ENCRYPTED"))
        return error_set(err, EBADMSG,
                         "--key %s needs a passphrase; remove it with `openssl pkey -in KEY "
                         "-out PLAIN`",
                         path);
    return strstr(text, "PRIVATE KEY-----") ||
           error_set(err, EBADMSG,
                     "--key %s holds no private key; give it the PEM file that has -----BEGIN "
                     "PRIVATE KEY-----",
                     path);
}

static bool check_pair(struct tls *tls, const char *chain_path, const char *key_path,
                       struct error *err)
{
    gnutls_certificate_credentials_t pair;
    gnutls_datum_t chain = datum_of(&tls->chain), key = datum_of(&tls->key);
    if (gnutls_certificate_allocate_credentials(&pair) < 0)
        return error_no_memory(err);
    int status = gnutls_certificate_set_x509_key_mem(pair, &chain, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(pair);
    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return error_set(err, EBADMSG,
                         "--key %s is not the key of --cert %s; give the pair that was made "
                         "together, with the server's own certificate first in its file",
                         key_path, chain_path);
    return status >= 0 ||
           error_set(err, EBADMSG, "--cert %s or --key %s is damaged, so copy them again: %s",
                     chain_path, key_path, gnutls_strerror(status));
}

bool tls_read(struct tls *tls, const char *chain_path, const char *key_path, struct error *err)
{
    return read_pem(&tls->chain, "--cert", chain_path, err) &&
           read_pem(&tls->key, "--key", key_path, err) && check_certificate(tls, chain_path, err) &&
           check_key(tls, key_path, err) && check_pair(tls, chain_path, key_path, err);
}

void tls_free(struct tls *tls)
{
    buffer_free(&tls->chain);
    buffer_free(&tls->key);
}
