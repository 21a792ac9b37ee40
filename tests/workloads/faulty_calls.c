/* Preloaded into a hearth that gcc built with ASan, to fail one of its allocations or writes. The
 * plan is the mapped file FAULT_PLAN, so a test can change it while a server runs. A call is known
 * by its stack and not by its number, which would depend on how threads take turns. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind { NOTHING, MEMORY, WRITE };
enum { EXECUTABLE_REACH = 64 << 20, MAX_FRAMES = 24, SITE_FRAMES = 6, SITE_SIZE = 128 };

/* tests/faults/sweep.js writes and reads this. */
static struct plan {
    int kind;
    int nth;   /* which call at the site fails; with 0 none does, and each is added to FAULT_LOG */
    int lasts; /* whether every later call fails too */
    atomic_int seen, fired;
    char site[SITE_SIZE];
} * plan;
static int log_fd;

__attribute__((constructor)) static void open_plan(void)
{
    void *frame;
    backtrace(&frame, 1); /* its first use loads a library */
    int fd = open(getenv("FAULT_PLAN"), O_RDWR | O_CLOEXEC);
    log_fd = open(getenv("FAULT_LOG"), O_WRONLY | O_APPEND | O_CLOEXEC);
    void *mapped = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED || log_fd < 0)
        abort();
    close(fd);
    plan = mapped;
    if (!getenv("FAULT_INHERITED"))
        unsetenv("LD_PRELOAD");
}

static unsigned long offset_in_executable(const void *address)
{
    return (unsigned long)address - (getauxval(AT_PHDR) & ~0xfffUL);
}

/* Calls by hearth, and by the libraries that hand a failure back to it. */
static bool may_fail(const void *caller)
{
    static const char *const libraries[] = { "/libz.", "/libzstd.", "/libpcre2", "/libsqlite3." };
    Dl_info object;
    if (offset_in_executable(caller) < EXECUTABLE_REACH)
        return true;
    if (!dladdr(caller, &object))
        return false;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strstr(object.dli_fname, libraries[i]))
            return true;
    return false;
}

/* The innermost calls in the executable, for addr2line. */
static size_t name_site(char site[SITE_SIZE])
{
    void *frames[MAX_FRAMES];
    size_t length = 0;
    int count = backtrace(frames, MAX_FRAMES);
    site[0] = '\0';
    for (int i = 0, named = 0; i < count && named < SITE_FRAMES; i++) {
        unsigned long offset = offset_in_executable(frames[i]);
        if (offset < EXECUTABLE_REACH)
            length += (size_t)sprintf(site + length, "%s%lx", named++ ? " " : "", offset - 1);
    }
    return length;
}

static bool fails(enum kind kind, const void *caller)
{
    if (!plan || plan->kind != (int)kind || (plan->fired && !plan->lasts) || !may_fail(caller))
        return false;
    if (!plan->fired) {
        char site[SITE_SIZE];
        size_t length = name_site(site);
        if (!plan->nth) {
            site[length] = '\n';
            syscall(SYS_write, log_fd, site, length + 1);
            return false;
        }
        if (strcmp(site, plan->site) != 0 || ++plan->seen != plan->nth)
            return false;
        plan->fired = true;
    }
    errno = kind == WRITE ? ENOSPC : ENOMEM;
    return true;
}

/* Only a file can be on a full disk. */
static bool is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

#define FAILS(kind) fails(kind, __builtin_return_address(0))

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-*,*-macro-parentheses) */
#define ALLOCATOR(type, name, failure, parameters, arguments)            \
    type __interceptor_##name parameters;                                \
    type name parameters                                                 \
    {                                                                    \
        return FAILS(MEMORY) ? failure : __interceptor_##name arguments; \
    }
ALLOCATOR(void *, malloc, NULL, (size_t size), (size))
ALLOCATOR(void *, calloc, NULL, (size_t count, size_t size), (count, size))
ALLOCATOR(void *, realloc, NULL, (void *old, size_t size), (old, size))
ALLOCATOR(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
ALLOCATOR(char *, strdup, NULL, (const char *text), (text))
ALLOCATOR(char *, strndup, NULL, (const char *text, size_t size), (text, size))
ALLOCATOR(int, pthread_create, ENOMEM,
          (pthread_t * thread, const pthread_attr_t *options, void *(*run)(void *), void *argument),
          (thread, options, run, argument))

#define WRITER(type, name, call, parameters, ...)                                      \
    type name parameters                                                               \
    {                                                                                  \
        return is_file(fd) && FAILS(WRITE) ? -1 : (type)syscall(call, fd __VA_ARGS__); \
    }
WRITER(ssize_t, write, SYS_write, (int fd, const void *bytes, size_t size), , bytes, size)
WRITER(ssize_t, pwrite, SYS_pwrite64, (int fd, const void *bytes, size_t size, off_t at), , bytes,
       size, at)
WRITER(ssize_t, pwrite64, SYS_pwrite64, (int fd, const void *bytes, size_t size, off64_t at), ,
       bytes, size, at)
WRITER(ssize_t, sendfile, SYS_sendfile, (int fd, int from, off_t *at, size_t size), , from, at,
       size)
WRITER(int, fsync, SYS_fsync, (int fd), )
WRITER(int, fdatasync, SYS_fdatasync, (int fd), )

int rename(const char *from, const char *to)
{
    return FAILS(WRITE) ? -1 : renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return FAILS(WRITE) ? -1 : renameat2(from_folder, from, to_folder, to, 0);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,readability-*,*-macro-parentheses) */
