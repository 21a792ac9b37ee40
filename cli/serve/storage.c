#include "cli/serve/storage.h"

#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "core/base/io.h"
#include "core/profile/file/writer.h"

#include <errno.h>
#include <string.h>

const struct option_spec storage_options[] = {
    { OPT_STORE, 0, "DIR|URL",
      "Keep profiles, tokens and share links in this folder, which is created if necessary. With "
      "postgres://USER@HOST/DATABASE and --objects, any number of servers share one store." },
    { OPT_QUOTA, 0, "SIZE",
      "Refuse uploads once the store's profiles would take more, as in 50G." },
    { OPT_RETENTION, 0, "TIME",
      "Delete profiles this long after they were last uploaded, as in 90d, unless they have the "
      "label `keep`." },
    { OPT_CACHE, 0, "SIZE", "Hold about this much of uploaded profiles in memory (default 1G)." },
    { 0 },
};

bool storage_parse(struct storage *storage, const struct args *args, struct error *err)
{
    *storage =
        (struct storage){ .where.options.creates = true, .cache_bytes = DEFAULT_CACHE_BYTES };
    if (!store_location_parse(&storage->where, args, NULL, err) ||
        !args_size(args, OPT_QUOTA, &storage->where.options.quota_bytes, err) ||
        !args_size(args, OPT_CACHE, &storage->cache_bytes, err) ||
        !args_duration(args, OPT_RETENTION, &storage->retention_ns, err))
        return false;
    bool has_retention = args_has(args, OPT_RETENTION);
    if (has_retention && !storage->where.options.location)
        return error_set(err, EINVAL, "--retention needs --store DIR");
    /* Whoever types 30 means days, and would lose every profile within the minute. */
    if (has_retention &&
        (args_lacks_unit(args, OPT_RETENTION) || storage->retention_ns < NS_PER_SECOND))
        return error_set(err, EINVAL,
                         "--retention needs a unit and a second or more, as in 90d or 12h");
    return true;
}

static bool store_file(struct catalogue *catalogue, const struct args *args, const char *path,
                       struct error *err)
{
    SCOPED(profile_release) struct profile *profile = input_load(args, path, err);
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (!profile || !perf_data_embed(profile, args, NULL, err) ||
        !profile_encode(profile, &bytes, err))
        return false;
    SCOPED(close_fd) int fd = store_temp_file(catalogue->store, err);
    SCOPED(entry_free) struct entry entry = { .upload_bytes = (int64_t)bytes.size };
    struct digest digest;
    bool existed;
    if (fd < 0 ||
        !(write_all(fd, bytes.data, bytes.size) || error_errno(err, "cannot write to the store")) ||
        !digest_of_file(&digest, fd, err) || !entry_set(&entry.name, input_name(path).text, err) ||
        !catalogue_add_upload(catalogue, &entry, fd, &digest, &existed, err))
        return error_prefix(err, "%s", path);
    say(existed ? "%s is in the store already" : "added %s to the store", path);
    return true;
}

bool store_given_files(struct catalogue *catalogue, const struct args *args, struct error *err)
{
    for (size_t i = 0; i < args->operand_count; i++)
        if (!store_file(catalogue, args, args->operands[i], err))
            return false;
    return !args_has(args, OPT_INPUT) || store_file(catalogue, args, input_path(args), err);
}
