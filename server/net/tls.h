/* A certificate and its key, read and checked before the server starts, while it may be root. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

#include <time.h>

/* Zero-initialised means plain HTTP. */
struct tls {
    struct buffer chain, key; /* PEM */
    time_t expires;
};

bool tls_read(struct tls *tls, const char *chain_path, const char *key_path, struct error *err)
    MUST_CHECK;
void tls_free(struct tls *tls);
