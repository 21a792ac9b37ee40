#include "cli/input/perf_data_input.h"

#include "cli/input/firefox_input.h"
#include "cli/input/symbol_options.h"
#include "collector/perf_data/file_header.h"
#include "collector/perf_data/reader.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

static const char *find_perf_cache(char path[PATH_MAX])
{
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (chosen && chosen[0])
        return chosen;
    snprintf(path, PATH_MAX, "%s/.debug", home ? home : "");
    return path;
}

static void let_perf_finish(int signal)
{
    static const char text[] = "\nhearth: reading the rest from perf; Ctrl-C again quits\n";
    (void)signal;
    (void)!write(STDERR_FILENO, text, sizeof text - 1);
}

/* Waits for the first bytes of a pipe, and leaves them in it. */
static bool is_piped_recording(int fd)
{
    int copy[2];
    uint8_t start[PIPE_HEADER_SIZE];
    if (pipe2(copy, O_CLOEXEC) != 0)
        return false;
    bool seen = tee(fd, copy[1], sizeof start, 0) == sizeof start &&
                read(copy[0], start, sizeof start) == sizeof start;
    close(copy[0]);
    close(copy[1]);
    return seen && perf_magic_matches(start, sizeof start) &&
           start[PERF_MAGIC_SIZE] == PIPE_HEADER_SIZE;
}

bool perf_pipe_guard(const char *path)
{
    struct sigaction before,
        once = { .sa_handler = let_perf_finish, .sa_flags = SA_RESETHAND | SA_RESTART };
    return strcmp(path, "-") == 0 && sigaction(SIGINT, NULL, &before) == 0 &&
           before.sa_handler == SIG_DFL && is_piped_recording(STDIN_FILENO) &&
           sigaction(SIGINT, &once, NULL) == 0;
}

void perf_pipe_release(const bool *guarded)
{
    if (*guarded)
        signal(SIGINT, SIG_DFL);
}

static bool read_with_local_files(struct source *source, struct profile *profile, void *context,
                                  struct error *err)
{
    if (!context)
        return perf_data_importer.read(source, profile, NULL, err);
    char cache[PATH_MAX];
    struct search_paths paths = *(const struct search_paths *)context;
    paths.perf_cache = find_perf_cache(cache);

    /* Every sampled binary stays open, and `perf inject --jit` makes one of each function. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    unsigned oom_before = oom_process_count(); /* lines are found on another thread */
    return perf_data_importer.read(source, profile, &paths, err) &&
           (oom_process_count() == oom_before || error_no_memory(err));
}

static const struct importer perf_data_input = { "perf.data", perf_magic_matches,
                                                 read_with_local_files };

const struct importer *const collector_importers[] = { &perf_data_input, &firefox_input, NULL };

bool perf_data_embed(struct profile *profile, const struct args *args,
                     const struct embed_limits *limits, struct error *err)
{
    bool has_binaries =
        starts_with(profile_fact_text(profile, FACT_RECORDER), PERF_RECORDER) ||
        strcmp(profile_fact_text(profile, FACT_IMPORTED_FROM), firefox_input.name) == 0;
    if (!profile->is_local_import || !has_binaries || profile_fact(profile, FACT_CODE_LIMIT_BYTES))
        return true;
    char cache[PATH_MAX];
    SCOPED(search_paths_free) struct search_paths paths = { .perf_cache = find_perf_cache(cache) };
    SCOPED(builder_free) struct builder builder = { .profile = profile };
    struct embed_request request = { { DEFAULT_CODE_LIMIT, DEFAULT_SOURCE_LIMIT }, { &paths } };
    request.limits = limits ? *limits : request.limits;
    if (!search_options_parse(&paths, args, err))
        return false;
    embed_code_and_source(&builder, &request);
    return builder_check(&builder, err);
}
