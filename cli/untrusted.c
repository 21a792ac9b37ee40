#include "cli/untrusted.h"

#include "cli/input.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif

enum { MEMORY_GIB = 4, CPU_SECONDS = 120 };

static bool lower(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit = (struct rlimit){ MIN(limit.rlim_cur, soft), MIN(limit.rlim_max, hard) };
    return setrlimit(resource, &limit) == 0;
}

static bool limit_memory(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer)
    return true; /* a sanitizer reserves terabytes */
#else
    return lower(RLIMIT_AS, (rlim_t)MEMORY_GIB << 30, (rlim_t)MEMORY_GIB << 30);
#endif
}

struct profile *untrusted_load(const char *path, struct error *err)
{
    /* Past the soft limit comes SIGXCPU, which tells the parent why. */
    if (!limit_memory() || !lower(RLIMIT_CPU, CPU_SECONDS, CPU_SECONDS + 1) ||
        !lower(RLIMIT_FSIZE, 2 * SOURCE_USUAL_LIMIT, 2 * SOURCE_USUAL_LIMIT) ||
        !lower(RLIMIT_CORE, 0, 0) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        error_errno(err, "cannot limit this process");
        return NULL;
    }
    struct load_options options = { collector_importers };
    struct profile *profile = strcmp(path, "-") == 0 ? profile_load_fd(STDIN_FILENO, &options, err)
                                                     : profile_load(path, &options, err);
    if (!profile && err->code == ENOMEM)
        error_set(err, ENOMEM,
                  "it needs more than the %d GiB of memory that an upload may take; open it with "
                  "`hearth serve FILE`",
                  MEMORY_GIB);
    return profile;
}
