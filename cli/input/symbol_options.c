#include "cli/input/symbol_options.h"

#include "collector/symbols/search/debuginfod.h"

#include <errno.h>

#define DEBUG_DIR_OPTION                                                                          \
    {                                                                                             \
        OPT_DEBUG_DIR, 0, "DIR",                                                                  \
            "Also look here for debug files and unstripped binaries, which are matched by build " \
            "ID. May be repeated"                                                                 \
    }
#define SYMFS_OPTION                                                                  \
    {                                                                                 \
        OPT_SYMFS, 0, "DIR",                                                          \
            "Also look for binaries and debug files under this copy of a root folder" \
    }

const struct option_spec search_options[] = { DEBUG_DIR_OPTION, SYMFS_OPTION, { 0 } };

const struct option_spec symbol_options[] = {
    DEBUG_DIR_OPTION,
    SYMFS_OPTION,
    { OPT_DEBUGINFOD, 0, NULL, "Download missing debug files from the servers in DEBUGINFOD_URLS" },
    { OPT_DEBUGINFOD_TIMEOUT, 0, "SECONDS", "Spend at most this long on downloads (default 60)" },
    { 0 },
};

bool search_options_parse(struct search_paths *paths, const struct args *args, struct error *err)
{
    struct stat info;
    paths->symfs = args_value(args, OPT_SYMFS, NULL);
    if (paths->symfs && (stat(paths->symfs, &info) != 0 || !S_ISDIR(info.st_mode)))
        return error_set(err, EINVAL, "--symfs: %s is not a folder", paths->symfs);
    vec_each(given, &args->given)
        if (given->spec->id == OPT_DEBUG_DIR && !search_paths_add_folder(paths, given->value, err))
            return error_prefix(err, "--debug-dir");
    return true;
}

bool symbol_options_parse(struct search_paths *paths, struct download_settings *downloads,
                          const struct args *args, struct error *err)
{
    if (!search_options_parse(paths, args, err))
        return false;
    if (!args_has(args, OPT_DEBUGINFOD))
        return !args_has(args, OPT_DEBUGINFOD_TIMEOUT) ||
               error_set(err, EINVAL, "--debuginfod-timeout needs --debuginfod");
    downloads->timeout_ns = 60 * NS_PER_SECOND;
    return args_duration(args, OPT_DEBUGINFOD_TIMEOUT, &downloads->timeout_ns, err) &&
           debuginfod_servers(&downloads->urls, err);
}

void download_settings_free(struct download_settings *downloads)
{
    buffer_free(&downloads->urls);
}
