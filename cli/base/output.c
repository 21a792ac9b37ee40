#include "cli/base/output.h"

#include "cli/base/existing_file.h"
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
        S_ISREG(in.st_mode) && is_same_inode(&in, &out))
        return error_set(err, EINVAL,
                         "the output %s is the profile being read; give -o another name", output);
    return true;
}

bool explain_stdout_failure(struct error *err)
{
    error_prefix(err, "cannot write to standard output");
    if (err->code != ENOMEM)
        error_append(err, "; send it somewhere else");
    return false;
}

/* The reader closed the pipe, as `head` does after its lines. */
static bool is_broken_pipe(const struct error *failure)
{
    return failure->code == EPIPE;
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
    if (is_broken_pipe(&failure))
        return true;
    *err = failure;
    bool is_query_error = opened && !out.failure && failure.code == EINVAL;
    if (failure.code == EEXIST || is_query_error)
        return false;
    if (strcmp(path, "-") == 0)
        return explain_stdout_failure(err);
    error_prefix(err, "cannot write %s", path);
    return error_append(err, opened ? "; make room, or choose another place with -o"
                                    : "; give -o a file in a folder that you can write to");
}

bool finish_stdout(struct sink *out, struct error *err)
{
    struct error failure;
    if (sink_finish(out, &failure) || is_broken_pipe(&failure))
        return true;
    *err = failure;
    return explain_stdout_failure(err);
}
