#include "server/profiles/conversion.h"

#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

enum { TICK_MS = 50, MESSAGE_TAIL = 4096 };

/* Returns the environment without the store's credentials, for the caller to free, or NULL. */
static char **child_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (!starts_with(environ[i], "AWS_") && !starts_with(environ[i], "PG") &&
            !starts_with(environ[i], "HEARTH_STORE="))
            variables[kept++] = environ[i];
    return variables;
}

/* Returns an errno value. The server's threads block signals, which the child must not. */
static int spawn(const char *const *command, const int streams[3], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    SCOPED(free_pointer) char **variables = child_environment();
    int failure = variables ? posix_spawn_file_actions_init(&actions) : ENOMEM;
    if (failure)
        return failure;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    for (int fd = 0; fd < 3 && !failure; fd++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    if (!failure)
        failure = posix_spawn(pid, command[0], &actions, &attributes, (char **)command, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Collects the end of the child's standard error. Returns false if the child was still running at
 * the deadline. */
static bool wait_for_child(const struct converter *converter, int pipe, struct buffer *message)
{
    int64_t deadline = monotonic_ns() + converter->timeout_ns;
    while (!converter->stopping && monotonic_ns() < deadline) {
        if (poll(&(struct pollfd){ pipe, POLLIN }, 1, TICK_MS) <= 0)
            continue;
        if (read_some(pipe, message, MESSAGE_TAIL) <= 0)
            return !message->failed;
        if (message->size > MESSAGE_TAIL)
            buffer_consume(message, message->size - MESSAGE_TAIL);
    }
    return false;
}

static const char *last_line(struct buffer *message)
{
    static const char prefix[] = "hearth: ";
    while (message->size && message->data[message->size - 1] == '\n')
        message->size--;
    const char *line = buffer_text(message), *newline = strrchr(line, '\n');
    line = newline ? newline + 1 : line;
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : line;
}

static bool explain_ending(const struct converter *converter, bool in_time, int status,
                           const char *reason, struct error *err)
{
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (converter->stopping)
        return error_set(err, EBUSY, "the server is stopping; send the file again later");
    if (!in_time || signal_number == SIGXCPU)
        return error_set(
            err, EFBIG,
            "reading it takes longer than the %s that an upload may; convert it first, "
            "as `hearth push` does",
            duration_text((double)converter->timeout_ns).text);
    if (signal_number)
        return error_set(err, EIO, "the process that read the file was ended by signal %d (%s)%s",
                         signal_number, strsignal(signal_number),
                         signal_number == SIGKILL ? "; the server may be short of memory" : "");
    switch (WEXITSTATUS(status)) {
    case CONVERSION_BAD_INPUT:
        return error_set(err, EINVAL, "%s", reason);
    case CONVERSION_TOO_LARGE:
        return error_set(err, EFBIG, "%s", reason);
    case CONVERSION_DISK_FULL:
        return error_set(err, ENOSPC, "the server's disk is full; free some space on it");
    default:
        return error_set(err, EIO, "the process that read the file failed: %s", reason);
    }
}

bool convert_upload(const struct converter *converter, int input_fd, int output_fd,
                    struct error *err)
{
    SCOPED(buffer_free) struct buffer message = { 0 };
    int ends[2], status = 0;
    pid_t pid;
    if (lseek(input_fd, 0, SEEK_SET) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot start reading the file");
    SCOPED(close_fd) int messages = ends[0];
    int failure = spawn(converter->command, (int[]){ input_fd, output_fd, ends[1] }, &pid);
    close(ends[1]);
    if (failure)
        return error_set(err, EAGAIN, "cannot start a process to read the file: %s",
                         strerror(failure));
    bool ended = wait_for_child(converter, messages, &message);
    if (!ended)
        kill(pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
        return error_errno(err, "lost the process that read the file");
    return (ended && status == 0) ||
           explain_ending(converter, ended, status, last_line(&message), err);
}
