/* Random names, and the digests under which secrets and files are known. */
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
/* Of the whole file, whatever the descriptor's position. */
bool digest_of_file(struct digest *digest, int fd, struct error *err) MUST_CHECK;

/* The time taken tells neither the secret's bytes nor its length. */
bool same_secret(const char *secret, const char *offered);
