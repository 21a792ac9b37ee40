#include "server/store/backends/s3_settings.h"

#include "core/base/text.h"
#include "server/net/host_name.h"

#include <errno.h>
#include <stdarg.h>

#define SPACES " \t\r\n"

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && value[0] ? value : fallback;
}

/* A secret that was saved by an editor or by `echo` ends in a newline. */
static char *trimmed(const char *text)
{
    text += strspn(text, SPACES);
    return strndup(text, strcspn(text, SPACES));
}

static char *PRINTF_LIKE(1) formatted(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return length < 0 ? NULL : text;
}

static char *base_at_aws(const char *bucket, const char *region)
{
    const char *domain = starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    /* AWS's certificate does not cover a name with dots. */
    return strchr(bucket, '.') ? formatted("https://s3.%s.%s/%s/", region, domain, bucket)
                               : formatted("https://%s.s3.%s.%s/", bucket, region, domain);
}

static bool use_endpoint(struct s3_settings *settings, const char *endpoint, const char *bucket,
                         struct error *err)
{
    SCOPED(free_pointer) char *url = trimmed(endpoint);
    if (!url)
        return error_no_memory(err);
    const char *host = after_prefix(url, starts_with(url, "https") ? "https://" : "http://");
    if (!host || !host[0] || strpbrk(host, "@?#"))
        return error_set(err, EINVAL,
                         "AWS_ENDPOINT_URL must begin with http:// or https://, and have no user "
                         "or query");
    settings->is_loopback = url_is_local(url);
    settings->base = formatted("%s%s%s/", url, ends_with(url, "/") ? "" : "/", bucket);
    return true;
}

bool s3_settings_read(struct s3_settings *settings, const char *bucket, struct error *err)
{
    const char *key_id = variable("AWS_ACCESS_KEY_ID", NULL);
    const char *secret = variable("AWS_SECRET_ACCESS_KEY", NULL);
    const char *endpoint = variable("AWS_ENDPOINT_URL_S3", variable("AWS_ENDPOINT_URL", NULL));
    const char *ca_file = variable("AWS_CA_BUNDLE", NULL);
    SCOPED(free_pointer) char *token = trimmed(variable("AWS_SESSION_TOKEN", ""));
    SCOPED(free_pointer)
    char *region = trimmed(variable("AWS_REGION", variable("AWS_DEFAULT_REGION", "us-east-1")));
    if (!token || !region)
        return error_no_memory(err);
    if (!key_id || !secret)
        return error_set(err, EINVAL,
                         "S3 needs keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (strpbrk(region, ":/@.?#"))
        return error_set(err, EINVAL, "AWS_REGION must be a region's name, such as eu-west-1");
    if (!endpoint)
        settings->base = base_at_aws(bucket, region);
    else if (!use_endpoint(settings, endpoint, bucket, err))
        return false;
    settings->provider = formatted("aws:amz:%s:s3", region);
    settings->key_id = trimmed(key_id);
    settings->secret = trimmed(secret);
    settings->token_header = token[0] ? formatted("x-amz-security-token: %s", token) : NULL;
    settings->ca_file = ca_file ? strdup(ca_file) : NULL;
    bool is_whole = settings->base && settings->provider && settings->key_id && settings->secret &&
                    (settings->token_header || !token[0]) && (settings->ca_file || !ca_file);
    return is_whole || error_no_memory(err);
}

void s3_settings_free(struct s3_settings *settings)
{
    free(settings->base);
    free(settings->provider);
    free(settings->key_id);
    free(settings->secret);
    free(settings->token_header);
    free(settings->ca_file);
}
