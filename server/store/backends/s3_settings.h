/* Where S3 is and how to sign for it, from AWS's environment variables. */
#pragma once

#include "core/base/error.h"

/* Owns its strings. */
struct s3_settings {
    char *base;     /* the bucket's URL, with a final slash */
    char *provider; /* as CURLOPT_AWS_SIGV4 takes it */
    char *key_id, *secret;
    char *token_header, *ca_file; /* or NULL */
    bool is_loopback;
};

/* Fills empty settings. */
bool s3_settings_read(struct s3_settings *settings, const char *bucket, struct error *err)
    MUST_CHECK;
void s3_settings_free(struct s3_settings *settings);
