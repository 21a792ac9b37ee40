#include "cli/input/untrusted.h"

#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/base/text.h"
#include "core/profile/file/expansion.h"
#include "server/profiles/conversion.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

enum { DEFAULT_CPU_SECONDS = 120 };

const struct option_spec untrusted_options[] = {
    { OPT_UNTRUSTED, 0, NULL,
      "Open no file that the input names, and limit memory and time, as for an upload." },
    { OPT_MAX_MEMORY, 0, "SIZE", "With --untrusted, the limit on memory (default 4G)." },
    { OPT_MAX_TIME, 0, "TIME", "With --untrusted, the limit on CPU time (default 2m)." },
    { OPT_NEED_STACKS, 0, NULL,
      "With --untrusted, refuse a perf.data whose stacks only its binaries can unwind." },
    { OPT_RESIDENT, 0, NULL,
      "With --untrusted, stay to convert one file after another for a server." },
    { 0 },
};

bool untrusted_parse(struct untrusted *untrusted, const struct args *args, struct error *err)
{
    *untrusted =
        (struct untrusted){ args_has(args, OPT_UNTRUSTED), args_has(args, OPT_NEED_STACKS),
                            DEFAULT_UNTRUSTED_MEMORY, DEFAULT_CPU_SECONDS * NS_PER_SECOND };
    for (const struct option_spec *option = untrusted_options; option->id; option++)
        if (!untrusted->is_on && args_has(args, option->id))
            return error_set(err, EINVAL, "--%s needs --untrusted", option_name(option->id));
    return args_size(args, OPT_MAX_MEMORY, &untrusted->memory_bytes, err) &&
           args_duration(args, OPT_MAX_TIME, &untrusted->cpu_ns, err);
}

static bool lower(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit = (struct rlimit){ MIN(limit.rlim_cur, soft), MIN(limit.rlim_max, hard) };
    return setrlimit(resource, &limit) == 0;
}

static bool limit_memory(uint64_t bytes)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer)
    (void)bytes;
    return true; /* a sanitizer reserves terabytes */
#else
    return lower(RLIMIT_AS, bytes, bytes);
#endif
}

/* If the machine runs out of memory, the kernel should end this process and not its server. */
static void raise_oom_score(void)
{
    SCOPED(close_fd) int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)!write(score, "1000", strlen("1000"));
}

static bool limit_process(const struct untrusted *untrusted, struct error *err)
{
    rlim_t seconds = (rlim_t)((untrusted->cpu_ns + NS_PER_SECOND - 1) / NS_PER_SECOND);
    raise_oom_score();
    signal(SIGXFSZ, SIG_IGN);
    /* Past the soft limit comes SIGXCPU, which tells the parent why. */
    return (limit_memory(untrusted->memory_bytes) && lower(RLIMIT_CPU, seconds, seconds + 1) &&
            lower(RLIMIT_FSIZE, untrusted->memory_bytes, untrusted->memory_bytes) &&
            lower(RLIMIT_CORE, 0, 0) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           error_errno(err, "cannot limit this process");
}

/* A server loads the result with no limit, and its queries need as much again. */
static bool check_size(const struct untrusted *untrusted, const struct profile *profile,
                       const char *path, struct error *err)
{
    uint64_t memory = profile_memory(profile);
    struct stat file;
    if (memory > untrusted->memory_bytes / 2)
        return error_no_memory(err);
    bool has_size =
        (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0 &&
        S_ISREG(file.st_mode);
    if (has_size && memory > EXPANSION_ALLOWED_BYTES &&
        memory / EXPANSION_RATIO > (uint64_t)file.st_size)
        return error_set(err, EFBIG,
                         "it unpacks to more than %d times its size; if you trust it, open it with "
                         "`hearth serve FILE`",
                         EXPANSION_RATIO);
    return true;
}

static bool check_stacks(const struct profile *profile, struct error *err)
{
    if (profile_has_notice(profile, IMPORT_WARNING "needs_binaries"))
        return error_set(err, EBADMSG,
                         "this perf.data holds copies of stacks, which only the recorded "
                         "binaries can unwind; send it with `hearth push perf.data` from where "
                         "they are");
    return true;
}

struct profile *untrusted_load(const struct untrusted *untrusted, const char *path,
                               struct error *err)
{
    if (!limit_process(untrusted, err))
        return NULL;
    struct load_options options = { collector_importers,
                                    .inflation_limit = untrusted->memory_bytes };
    struct profile *profile = strcmp(path, "-") == 0 ? profile_load_fd(STDIN_FILENO, &options, err)
                                                     : profile_load(path, &options, err);
    if (profile && !(check_size(untrusted, profile, path, err) &&
                     (!untrusted->needs_stacks || check_stacks(profile, err)))) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}

bool untrusted_await_file(bool has_converted)
{
    char signal_byte = CONVERSION_DONE;
    return (!has_converted || write_all(STDERR_FILENO, &signal_byte, 1)) &&
           TEMP_FAILURE_RETRY(read(STDERR_FILENO, &signal_byte, 1)) == 1;
}

int untrusted_exit_status(const struct untrusted *untrusted, struct error *err)
{
    if (!untrusted->is_on)
        return EXIT_FAILURE;
    if (err->code == ENOSPC || err->code == EDQUOT)
        return CONVERSION_DISK_FULL;
    if (err->code == ENOMEM || oom_thread_count())
        error_set(err, ENOMEM,
                  "it needs more than the %s of memory that an upload may take; open it with "
                  "`hearth serve FILE`",
                  size_text(untrusted->memory_bytes).text);
    else if (err->code != EFBIG)
        return CONVERSION_BAD_INPUT;
    error_prefix(err, "too large");
    return CONVERSION_TOO_LARGE;
}
