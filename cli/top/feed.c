#include "cli/top/feed.h"

#include "cli/base/process_setup.h"
#include "cli/top/followed.h"
#include "core/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { PIPE_BYTES = 1 << 20, CHECK_MS = 100, OPEN_ATTEMPTS = 8 };

/* Sent by the recorder's process. In the other direction, one byte asks for a new recorder, and
 * another says that the pipe has been emptied. */
struct status_message {
    enum feed_state state;
    bool failed, narrowed;
    struct error error;
};

struct feeder {
    const struct feed_request *request;
    int socket, pipe;
    int64_t began;
    struct followed followed;
    struct status_message status_message;
};

/* A process that was listed may be gone before its events are open. Returns NULL without an error
 * if there is nothing left to sample. */
static struct recorder *open_recorder(struct feeder *f, bool is_first)
{
    struct recorder_options *options = f->request->recorder;
    struct error *err = &f->status_message.error;
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        if ((!is_first || f->status_message.narrowed) &&
            !followed_list(&f->followed, &options->target))
            return NULL;
        struct recorder *recorder = recorder_open(options, err);
        if (recorder)
            return recorder;
        bool is_refused = err->code == EACCES || err->code == EPERM;
        if (is_refused && f->request->may_narrow && !f->status_message.narrowed) {
            f->status_message.narrowed = f->followed.all_own = true;
            options->target.kind = TARGET_PROCESSES;
            options->description = "your own processes";
        } else if (is_first && !f->status_message.narrowed) {
            break;
        }
    }
    f->status_message.failed = true;
    return NULL;
}

static bool tell(struct feeder *f, enum feed_state state)
{
    f->status_message.state = state;
    return send(f->socket, &f->status_message, sizeof f->status_message, MSG_NOSIGNAL) > 0;
}

static bool receive_byte(int socket)
{
    char byte;
    return TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0)) > 0;
}

static enum feed_state record_until_asked(struct feeder *f, struct recorder *recorder)
{
    /* --duration counts from here, since starting a recorder can take a good part of a second. */
    if (!f->began)
        f->began = monotonic_ns();
    for (int64_t limit = f->request->duration_ns; !limit || monotonic_ns() - f->began < limit;) {
        if (poll(&(struct pollfd){ f->socket, POLLIN }, 1, CHECK_MS) > 0)
            return receive_byte(f->socket) ? FEED_BETWEEN : FEED_ENDED;
        if (recorder_failed(recorder)) {
            recorder_stop(recorder);
            recorder_settle(recorder, 0);
            f->status_message.failed = !recorder_finish(recorder, &f->status_message.error);
            break;
        }
        if (!target_is_running(&f->followed.asked))
            break;
    }
    return FEED_ENDED;
}

static void run_feeder(struct feeder *f)
{
    signal(SIGINT, SIG_IGN); /* it ends when the socket closes */
    prepare_process_for_recording();
    if (!followed_begin(&f->followed, &f->request->recorder->target))
        return;
    for (bool is_first = true;; is_first = false) {
        enum feed_state next = FEED_ENDED;
        struct recorder *recorder = open_recorder(f, is_first);
        if (recorder && !recorder_start(recorder, f->pipe, &f->status_message.error))
            f->status_message.failed = true;
        else if (recorder && tell(f, FEED_RUNNING))
            next = record_until_asked(f, recorder);
        recorder_free(recorder);
        malloc_trim(0);
        if (!tell(f, next) || next == FEED_ENDED || !receive_byte(f->socket))
            return;
    }
}

static bool read_pipe(struct feed *feed, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    for (; read_some(feed->pipe, &bytes, PIPE_BYTES) > 0; bytes.size = 0)
        if (!file_reader_feed(feed->reader, bytes.data, bytes.size, err))
            return false;
    return !bytes.failed || error_no_memory(err);
}

/* Whatever was written to the pipe before a status message is read after it. */
static bool read_status(struct feed *feed, bool waits, struct error *err)
{
    struct status_message status_message;
    ssize_t got = TEMP_FAILURE_RETRY(
        recv(feed->socket, &status_message, sizeof status_message, waits ? 0 : MSG_DONTWAIT));
    /* A request that the ending recorder never read shows as a reset, before its last status
     * message. */
    if (got < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return true;
    if (got != sizeof status_message)
        return error_set(err, ECHILD, "the recorder's process has died; `dmesg` may say why");
    if (status_message.failed)
        *err = status_message.error;
    feed->state = status_message.state;
    feed->narrowed = status_message.narrowed;
    return !status_message.failed;
}

bool feed_read(struct feed *feed, struct error *err)
{
    return (feed->state != FEED_RUNNING || read_status(feed, false, err)) && read_pipe(feed, err);
}

/* The profile stays as it is if no new recorder has started. */
static bool begin_profile(struct feed *feed, struct error *err)
{
    if (!read_status(feed, true, err))
        return false;
    if (feed->state != FEED_RUNNING)
        return feed->profile || error_set(err, ESRCH, "there is no process to sample");
    file_reader_free(feed->reader);
    profile_free(feed->profile);
    feed->profile = profile_new();
    feed->reader = feed->profile ? file_reader_new(feed->profile) : NULL;
    feed->renewal_asked = false;
    return (feed->reader || error_no_memory(err)) && read_pipe(feed, err);
}

bool feed_start(struct feed *feed, const struct feed_request *request, struct error *err)
{
    int sockets[2], pipes[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_errno(err, "cannot make a socket for the recorder; check `ulimit -n`");
    feed->socket = sockets[0];
    SCOPED(close_fd) int far_socket = sockets[1];
    if (pipe2(pipes, O_CLOEXEC) != 0)
        return error_errno(err, "cannot make a pipe for the recorder; check `ulimit -n`");
    feed->pipe = pipes[0];
    SCOPED(close_fd) int far_pipe = pipes[1];
    fcntl(feed->pipe, F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(feed->pipe, F_SETFL, O_NONBLOCK);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start the recorder; check `ulimit -u`");
    if (pid == 0) {
        close_fd(&feed->socket);
        close_fd(&feed->pipe);
        run_feeder(&(struct feeder){ request, far_socket, far_pipe });
        _exit(EXIT_SUCCESS);
    }
    feed->pid = pid;
    close_fd(&far_socket);
    return begin_profile(feed, err);
}

void feed_ask_renewal(struct feed *feed)
{
    if (feed->state == FEED_RUNNING && !feed->renewal_asked)
        feed->renewal_asked = send(feed->socket, "", 1, MSG_NOSIGNAL) > 0;
}

bool feed_continue(struct feed *feed, struct error *err)
{
    send(feed->socket, "", 1, MSG_NOSIGNAL);
    return begin_profile(feed, err);
}

void feed_stop(struct feed *feed)
{
    close_fd(&feed->socket);
    close_fd(&feed->pipe);
    if (feed->pid)
        TEMP_FAILURE_RETRY(waitpid(feed->pid, NULL, 0));
    file_reader_free(feed->reader);
    profile_free(feed->profile);
}
