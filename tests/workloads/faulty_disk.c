/* Preloaded into a server. Once that has accepted a connection, the FAULT_AT-th call that changes
 * the disk meets FAULT: "kill" ends the process there, and "full" fails it and all that follow. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool armed;
static atomic_long calls;

static bool fails(void)
{
    const char *at = getenv("FAULT_AT"), *fault = getenv("FAULT");
    if (!armed || !at || !fault || ++calls < strtol(at, NULL, 10))
        return false;
    syscall(SYS_write, STDERR_FILENO, "fault\n", strlen("fault\n"));
    if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int accept4(int fd, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    armed = true;
    return (int)syscall(SYS_accept4, fd, address, size, flags);
}

int fsync(int fd)
{
    return fails() ? -1 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd)
{
    return fails() ? -1 : (int)syscall(SYS_fdatasync, fd);
}

int unlinkat(int folder, const char *path, int flags)
{
    return fails() ? -1 : (int)syscall(SYS_unlinkat, folder, path, flags);
}

/* In small steps, so that a fault can come in the middle of a file. */
ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    return fails() ? -1 : syscall(SYS_sendfile, to, from, offset, size < 2048 ? size : 2048);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
