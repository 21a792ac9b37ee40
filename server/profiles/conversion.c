#include "server/profiles/conversion.h"

#include "core/base/io.h"
#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { TICK_MS = 50, MESSAGE_TAIL = 4096, SMALL_FILE = 1 << 20, MAX_WORDS = 32 };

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

static bool is_done(const struct buffer *message)
{
    return message->size && message->data[message->size - 1] == CONVERSION_DONE;
}

/* Collects the end of the child's standard error. Returns false if the child was still running at
 * the deadline. */
static bool wait_for_child(const struct converter *converter, int pipe, struct buffer *message)
{
    int64_t deadline = monotonic_ns() + converter->timeout_ns;
    while (!converter->stopping && monotonic_ns() < deadline) {
        if (poll(&(struct pollfd){ pipe, POLLIN }, 1, TICK_MS) <= 0)
            continue;
        if (read_some(pipe, message, MESSAGE_TAIL) <= 0 || is_done(message))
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

static bool refuse_to_start(int failure, struct error *err)
{
    return error_set(err, EAGAIN, "cannot start a process to read the file: %s", strerror(failure));
}

/* Kills the child unless it has `ended`. */
static bool reap(const struct converter *converter, pid_t pid, bool ended, struct buffer *message,
                 struct error *err)
{
    int status = 0;
    if (!ended)
        kill(pid, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
        return error_errno(err, "lost the process that read the file");
    return (ended && status == 0) ||
           explain_ending(converter, ended, status, last_line(message), err);
}

bool convert_upload(const struct converter *converter, int input_fd, int output_fd,
                    struct error *err)
{
    SCOPED(buffer_free) struct buffer message = { 0 };
    int ends[2];
    pid_t pid;
    if (lseek(input_fd, 0, SEEK_SET) != 0 || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, "cannot start reading the file");
    SCOPED(close_fd) int messages = ends[0];
    int failure = spawn(converter->command, (int[]){ input_fd, output_fd, ends[1] }, &pid);
    close(ends[1]);
    if (failure)
        return refuse_to_start(failure, err);
    bool ended = wait_for_child(converter, messages, &message) && !is_done(&message);
    return reap(converter, pid, ended, &message, err);
}

/* A child whose standard input and output are files in memory, which are filled for each turn. */
struct resident {
    pid_t pid;
    int input, output, socket;
    int64_t busy_ns;
};

#define NO_RESIDENT ((struct resident){ .input = -1, .output = -1, .socket = -1 })

static void resident_end(struct resident *child)
{
    if (child->pid) {
        kill(child->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    close_fd(&child->input);
    close_fd(&child->output);
    close_fd(&child->socket);
}

void converter_free(struct converter *converter)
{
    vec_each(child, &converter->idle)
        resident_end(child);
    vec_free(&converter->idle);
}

static bool resident_start(const struct converter *converter, struct resident *child,
                           struct error *err)
{
    const char *command[MAX_WORDS] = { 0 };
    size_t words = 0;
    for (; converter->command[words] && words < MAX_WORDS - 2; words++)
        command[words] = converter->command[words];
    command[words] = "--resident";
    int ends[2];
    child->input = memfd_create("upload", MFD_CLOEXEC);
    child->output = memfd_create("converted", MFD_CLOEXEC);
    if (child->input < 0 || child->output < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return refuse_to_start(errno, err);
    child->socket = ends[0];
    int failure = spawn(command, (int[]){ child->input, child->output, ends[1] }, &child->pid);
    close(ends[1]);
    child->pid = failure ? 0 : child->pid;
    return !failure || refuse_to_start(failure, err);
}

/* An idle child has nothing to say, unless something has killed it. */
static bool resident_take(struct converter *converter, struct resident *child, struct error *err)
{
    pthread_mutex_lock(&converter->lock);
    if (converter->idle.count)
        *child = converter->idle.items[--converter->idle.count];
    pthread_mutex_unlock(&converter->lock);
    if (child->pid && poll(&(struct pollfd){ child->socket, POLLIN }, 1, 0) == 0)
        return true;
    resident_end(child);
    *child = NO_RESIDENT;
    return resident_start(converter, child, err);
}

/* Its limit on CPU time is for its whole life, so it retires long before that. */
static void resident_return(struct converter *converter, struct resident *child)
{
    pthread_mutex_lock(&converter->lock);
    if (child->busy_ns < converter->timeout_ns / 10 && vec_push(&converter->idle, *child))
        *child = NO_RESIDENT;
    pthread_mutex_unlock(&converter->lock);
}

static bool empty_file(int fd)
{
    return ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0;
}

static bool read_result(int fd, struct buffer *output, struct error *err)
{
    return (lseek(fd, 0, SEEK_SET) == 0 && read_all(fd, output)) ||
           error_errno(err, "cannot read the converted file");
}

bool convert_to_memory(struct converter *converter, int input_fd, struct buffer *output,
                       struct error *err)
{
    struct stat file;
    if (fstat(input_fd, &file) != 0 || file.st_size > SMALL_FILE) {
        SCOPED(close_fd) int converted = temp_file_open(TEMP_ON_DISK_OR_IN_MEMORY);
        return (converted >= 0 || error_errno(err, "cannot create a temporary file")) &&
               convert_upload(converter, input_fd, converted, err) &&
               read_result(converted, output, err);
    }
    SCOPED(resident_end) struct resident child = NO_RESIDENT;
    SCOPED(buffer_free) struct buffer message = { 0 };
    if (!resident_take(converter, &child, err))
        return false;
    int64_t begun = monotonic_ns();
    if (!empty_file(child.input) || !empty_file(child.output) ||
        sendfile(child.input, input_fd, &(off_t){ 0 }, (size_t)file.st_size) != file.st_size ||
        lseek(child.input, 0, SEEK_SET) != 0 || send(child.socket, "", 1, MSG_NOSIGNAL) != 1)
        return error_errno(err, "cannot start reading the file");
    bool ended = wait_for_child(converter, child.socket, &message);
    if (!ended || !is_done(&message)) {
        pid_t pid = child.pid;
        child.pid = 0;
        return reap(converter, pid, ended, &message, err) &&
               error_set(err, EIO, "the process that read the file ended early");
    }
    child.busy_ns += monotonic_ns() - begun;
    if (!read_result(child.output, output, err))
        return false;
    resident_return(converter, &child);
    return true;
}
