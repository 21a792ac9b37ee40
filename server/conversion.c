#include "server/conversion.h"

#include "core/base/io.h"
#include "server/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

enum { MOST_AT_ONCE = 2, LONGEST_SECONDS = 300, TICK_MS = 50, MESSAGE_TAIL = 4096 };

static bool take_turn(struct converter *converter)
{
    while (!converter->stopping) {
        int running = converter->running;
        if (running >= MOST_AT_ONCE)
            poll(NULL, 0, TICK_MS);
        else if (atomic_compare_exchange_weak(&converter->running, &running, running + 1))
            return true;
    }
    return false;
}

/* Gives an errno value. The server's threads block signals, which the child must not. */
static int spawn(const char *const *command, const int streams[3], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    for (int fd = 0; fd < 3 && !failure; fd++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
    if (!failure)
        failure = posix_spawn(pid, command[0], &actions, &attributes, (char **)command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* False if it was still running when time was up. */
static bool hear_out(const struct converter *converter, int pipe, struct buffer *message)
{
    int64_t deadline = monotonic_ns() + LONGEST_SECONDS * NS_PER_SECOND;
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

static bool run(const struct converter *converter, int input, int output, struct error *err)
{
    SCOPED(buffer_free) struct buffer message = { 0 };
    int ends[2], status = 0;
    pid_t pid;
    if (lseek(input, 0, SEEK_SET) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot start reading the file");
    SCOPED(close_fd) int messages = ends[0];
    int failure = spawn(converter->command, (int[]){ input, output, ends[1] }, &pid);
    close(ends[1]);
    if (failure)
        return error_set(err, EAGAIN, "cannot start a process to read the file: %s",
                         strerror(failure));
    bool ended = hear_out(converter, messages, &message);
    if (!ended)
        kill(pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
        return error_errno(err, "lost the process that read the file");
    if (!ended || (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU))
        return error_set(
            err, EINVAL,
            "reading it takes longer than an upload may; open it with `hearth serve FILE`");
    if (WIFSIGNALED(status))
        return error_set(err, EIO, "the process that read the file was ended by signal %d (%s)",
                         WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 || error_set(err, EINVAL, "%s", last_line(&message));
}

int convert_upload(struct converter *converter, int input_fd, struct error *err)
{
    if (!take_turn(converter)) {
        error_set(err, EIO, "the server is ending");
        return -1;
    }
    SCOPED(close_fd) int output = spool_open(err);
    bool converted = output >= 0 && run(converter, input_fd, output, err);
    converter->running--;
    return converted ? take_fd(&output) : -1;
}
