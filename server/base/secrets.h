/* Random IDs and secrets, and the digests that identify secrets and files. */
#pragma once

#include "core/base/error.h"

/* Each is lower-case hex. */
struct short_id {
    char text[17];
};
struct secret {
    char text[33];
};
struct digest {
    char text[65]; /* SHA-256 */
};

bool short_id_make(struct short_id *id, struct error *err) MUST_CHECK;
bool secret_make(struct secret *secret, struct error *err) MUST_CHECK;

bool digest_of_text(struct digest *digest, const char *text, struct error *err) MUST_CHECK;
/* Hashes the whole file, whatever the descriptor's position. */
bool digest_of_file(struct digest *digest, int fd, struct error *err) MUST_CHECK;
/* The same for at most its first `size` bytes. With none, the descriptor is not used. */
bool digest_of_start(struct digest *digest, int fd, int64_t size, struct error *err) MUST_CHECK;

/* Compares in a time that reveals neither the secret's bytes nor its length. */
bool same_secret(const char *secret, const char *offered);
