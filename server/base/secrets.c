#include "server/base/secrets.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { SHA256_SIZE = 32, READ_SIZE = 1 << 16 };

static void write_hex(char *text, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static bool random_hex(char *text, size_t size, struct error *err)
{
    uint8_t bytes[SHA256_SIZE];
    if (TEMP_FAILURE_RETRY(getrandom(bytes, size / 2, 0)) != (ssize_t)(size / 2))
        return error_errno(err, "cannot get random bytes");
    write_hex(text, bytes, size / 2);
    return true;
}

bool short_id_make(struct short_id *id, struct error *err)
{
    return random_hex(id->text, sizeof id->text, err);
}

bool secret_make(struct secret *secret, struct error *err)
{
    return random_hex(secret->text, sizeof secret->text, err);
}

bool digest_of_text(struct digest *digest, const char *text, struct error *err)
{
    uint8_t bytes[SHA256_SIZE];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), bytes) != 0)
        return error_no_memory(err);
    write_hex(digest->text, bytes, sizeof bytes);
    return true;
}

bool digest_of_file(struct digest *digest, int fd, struct error *err)
{
    return digest_of_start(digest, fd, INT64_MAX, err);
}

bool digest_of_start(struct digest *digest, int fd, int64_t size, struct error *err)
{
    uint8_t piece[READ_SIZE], bytes[SHA256_SIZE];
    gnutls_hash_hd_t hash;
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256) != 0)
        return error_no_memory(err);
    ssize_t got = 0;
    for (off_t at = 0; at < size; at += got) {
        got = TEMP_FAILURE_RETRY(pread(fd, piece, (size_t)MIN(size - at, READ_SIZE), at));
        if (got <= 0)
            break;
        gnutls_hash(hash, piece, (size_t)got);
    }
    bool whole = got >= 0 || error_errno(err, "cannot read the file");
    gnutls_hash_deinit(hash, bytes);
    write_hex(digest->text, bytes, sizeof bytes);
    return whole;
}

bool same_secret(const char *secret, const char *offered)
{
    struct digest a, b;
    struct error err;
    return digest_of_text(&a, secret, &err) && digest_of_text(&b, offered, &err) &&
           gnutls_memcmp(a.text, b.text, sizeof a.text) == 0;
}
