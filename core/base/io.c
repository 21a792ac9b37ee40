#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

bool write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            done += (size_t)written;
    }
    return true;
}

ssize_t read_some(int fd, struct buffer *into, size_t max_size)
{
    uint8_t *room = buffer_room(into, max_size);
    if (!room) {
        errno = ENOMEM;
        return -1;
    }
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, max_size));
    if (got > 0)
        into->size += (size_t)got;
    return got;
}

bool read_all(int fd, struct buffer *into)
{
    ssize_t got;
    do
        got = read_some(fd, into, MAX(into->size / 4, (size_t)16384));
    while (got > 0);
    return got == 0;
}

bool read_file(struct buffer *into, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, path_format);
    vsnprintf(path, sizeof path, path_format, args);
    va_end(args);
    into->size = 0;
    SCOPED(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read_all(fd, into);
}

const char *temp_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : P_tmpdir;
}

/* O_TMPFILE would save the unlink, but NFS and some overlay file systems lack it. */
int temp_file_open(enum temp_place place)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hearth-XXXXXX", temp_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    else if (place == TEMP_ON_DISK_OR_IN_MEMORY)
        fd = memfd_create("hearth", MFD_CLOEXEC);
    return fd;
}

/* The kernel refuses a read lease on a file that someone has open for writing. */
enum writers file_writers(int fd)
{
    fcntl(fd, F_SETSIG, SIGURG); /* a broken lease is announced, and SIGIO would be fatal */
    if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return WRITERS_NONE;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now = { 0 };
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

int64_t unix_ns_now(void)
{
    return clock_ns(CLOCK_REALTIME);
}

int64_t thread_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

unsigned usable_cpus(void)
{
    cpu_set_t allowed; /* too small only on a machine with over a thousand */
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed)
                                                               : CPU_SETSIZE;
}
