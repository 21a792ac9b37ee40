#include "server/base/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

int spool_open(struct error *err)
{
    const char *folder = getenv("TMPDIR");
    int fd = open(folder ? folder : P_tmpdir, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        fd = memfd_create("hearth-spool", MFD_CLOEXEC);
    if (fd < 0)
        error_errno(err, "cannot make a temporary file");
    return fd;
}
