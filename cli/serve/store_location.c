#include "cli/serve/store_location.h"

#include "cli/base/account.h"
#include "core/base/text.h"

#include <errno.h>
#include <sys/stat.h>

static const int64_t MAX_TIMEOUT_NS = 3600 * NS_PER_SECOND;

const struct option_spec shared_store_options[] = {
    { OPT_OBJECTS, 0, "URL",
      "Where a store in PostgreSQL keeps its files, as in s3://BUCKET/PREFIX. S3 is set by "
      "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL." },
    { OPT_STORE_TIMEOUT, 0, "TIME", "How long PostgreSQL or S3 may stall (default 10s)." },
    { 0 },
};

/* Any user can read a command line. Zeros hide the password's length too. */
static void erase_password(char *url)
{
    char *rest = strstr(url, "://");
    if (!rest)
        return;
    rest += strlen("://");
    if ((strchr(rest, '@') && strchr(rest, ':')) || strstr(rest, "password"))
        memset(rest, 0, strlen(rest));
}

static bool check_kind(const struct store_options *options, const struct args *args,
                       struct error *err)
{
    const char *location = options->location ? options->location : "";
    if (is_database_url(location))
        return options->objects || options->only_tokens ||
               error_set(err, EINVAL,
                         "a store in PostgreSQL keeps its files in S3; add --objects "
                         "s3://BUCKET/PREFIX");
    /* Neither should become the name of a folder. */
    if (strstr(location, "://") || strstr(location, "dbname=") || strstr(location, "password="))
        return error_set(err, EINVAL, "--store takes a folder, or postgres://USER@HOST/DATABASE");
    if (options->objects || args_has(args, OPT_STORE_TIMEOUT))
        return error_set(err, EINVAL, "--%s needs --store postgres://USER@HOST/DATABASE",
                         option_name(options->objects ? OPT_OBJECTS : OPT_STORE_TIMEOUT));
    return true;
}

bool store_location_parse(struct store_location *location, const struct args *args,
                          const char *fallback, struct error *err)
{
    struct store_options *options = &location->options;
    const char *given = args_value(args, OPT_STORE, fallback);
    options->location = location->copy = given ? strdup(given) : NULL;
    if (given && !location->copy)
        return error_no_memory(err);
    if (given && args_has(args, OPT_STORE))
        erase_password((char *)given);
    options->objects = args_value(args, OPT_OBJECTS, NULL);
    options->timeout_ns = DEFAULT_STORE_TIMEOUT_NS;
    if (!args_duration(args, OPT_STORE_TIMEOUT, &options->timeout_ns, err))
        return false;
    if (options->timeout_ns < NS_PER_MS || options->timeout_ns > MAX_TIMEOUT_NS)
        return error_set(err, EINVAL, "--store-timeout must be from 1ms to 1h, as in 10s");
    return check_kind(options, args, err);
}

void store_location_free(struct store_location *location)
{
    free(location->copy);
}

bool become_store_owner(const char *folder, struct error *err)
{
    struct stat status;
    struct account owner;
    if (geteuid() != 0)
        return true;
    if (stat(folder, &status) != 0)
        return !account_of_sudo_caller(&owner) || account_become(&owner, err);
    owner = (struct account){ status.st_uid, status.st_gid };
    return status.st_uid == 0 || account_become(&owner, err);
}
