#include "cli/base/output.h"

#include "cli/base/replacement.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>

static bool stat_of(const char *path, int fd_for_dash, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(fd_for_dash, status) : stat(path, status)) == 0;
}

bool refuse_overwriting(const char *input, const char *output, struct error *err)
{
    struct stat in, out;
    if (stat_of(input, STDIN_FILENO, &in) && stat_of(output, STDOUT_FILENO, &out) &&
        S_ISREG(in.st_mode) && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
        return error_set(err, EINVAL,
                         "the output %s is the profile being read; give -o another name", output);
    return true;
}

bool write_output(const char *path, output_writer *write, const void *subject, struct error *err)
{
    SCOPED(replacement_close) struct replacement file = { .fd = -1 };
    struct error failure;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool opened = replacement_open(&file, path, &failure);
    SCOPED(sink_free) struct sink out = sink_to_fd(file.fd);
    if (opened && write(subject, &out, &failure) && replacement_commit(&file, &failure))
        return true;
    /* A reader such as `head` has all that it wants. */
    return failure.code == EPIPE ||
           error_set(err, failure.code, "cannot write %s: %s; %s",
                     strcmp(path, "-") == 0 ? "to standard output" : path, failure.text,
                     opened ? "make room, or choose another place with -o"
                            : "give -o a file in a folder that you can write to");
}
