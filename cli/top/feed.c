#include "cli/top/feed.h"

#include "cli/base/process_setup.h"
#include "core/base/io.h"
#include "core/base/oom.h"
#include "core/history/segment.h"
#include "core/profile/file/writer.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { READ_BYTES = 1 << 18, CHECK_MS = 100, OPEN_ATTEMPTS = 8 };

/* Sent by the recorder's process. Unless the feed has ended, a segment follows it. */
struct message {
    enum feed_state state;
    bool failed, narrowed;
    struct error error;
    size_t segment_size;
};

/* The kernel makes the same permission check for reading this link as for sampling. */
static bool may_sample(uint32_t pid)
{
    char program[PATH_MAX];
    return pid != (uint32_t)getpid() && proc_read_link(pid, "exe", program, sizeof program);
}

static bool list_own_processes(u32_vec *pids)
{
    size_t kept = 0;
    pids->count = 0;
    if (!proc_list_processes(pids))
        return false;
    vec_each(pid, pids)
        if (may_sample(*pid))
            pids->items[kept++] = *pid;
    pids->count = kept;
    return kept > 0;
}

/* A process that was listed may be gone before its events are open. */
static struct recorder *open_recorder(const struct feed_request *request, struct message *message)
{
    struct recorder_options *options = request->recorder;
    struct error *err = &message->error;
    struct recorder *recorder = recorder_open(options, err);
    if (recorder || !request->may_narrow || (err->code != EACCES && err->code != EPERM))
        return recorder;
    message->narrowed = true;
    options->target.kind = TARGET_PROCESSES;
    options->description = "your own processes";
    for (int attempt = 0; !recorder && attempt < OPEN_ATTEMPTS; attempt++) {
        if (list_own_processes(&options->target.ids))
            recorder = recorder_open(options, err);
        else
            error_set(err, ESRCH, "there is no process to sample");
    }
    return recorder;
}

static bool send_segment(int socket, struct message *message, const struct profile *segment)
{
    SCOPED(buffer_free) struct buffer bytes = { 0 };
    if (!profile_encode(segment, &bytes, &message->error))
        return false;
    message->segment_size = bytes.size;
    return write_all(socket, message, sizeof *message) && write_all(socket, bytes.data, bytes.size);
}

/* Returns false on failure, and once the other side has closed the socket. */
static bool send_segments(const struct feed_request *request, struct recorder *recorder, int socket,
                          struct message *message)
{
    /* --duration counts from here, since starting a recorder can take a good part of a second. */
    int64_t end = request->duration_ns ? monotonic_ns() + request->duration_ns : INT64_MAX;
    while (poll(&(struct pollfd){ socket, POLLIN }, 1, 0) <= 0) {
        SCOPED(profile_release) struct profile *segment = NULL;
        enum segment_wait result =
            recorder_take_segment(recorder, CHECK_MS, &segment, &message->error);
        if (result == SEGMENTS_FAILED)
            return false;
        /* A recorder goes on without what it had no memory for, so the last table may lack it. */
        if (result == SEGMENTS_ENDED)
            return !oom_process_count() || error_no_memory(&message->error);
        if (segment && !send_segment(socket, message, segment))
            return false;
        if (monotonic_ns() >= end ||
            (!message->narrowed && !target_is_running(&request->recorder->target))) {
            recorder_stop(recorder);
            message->state = FEED_STOPPING;
        }
    }
    return false;
}

static void run_feeder(const struct feed_request *request, int socket)
{
    signal(SIGINT, SIG_IGN); /* it ends when the socket closes */
    prepare_process_for_recording();
    struct message message = { FEED_RUNNING };
    struct recorder *recorder = open_recorder(request, &message);
    message.failed = !recorder ||
                     !recorder_start_rotating(recorder, &request->rotation, &message.error) ||
                     !send_segments(request, recorder, socket, &message);
    message.state = FEED_ENDED;
    message.segment_size = 0;
    (void)!write_all(socket, &message, sizeof message);
    recorder_free(recorder);
}

static bool has_message(const struct feed *feed, struct message *message)
{
    if (feed->received.size < sizeof *message)
        return false;
    memcpy(message, feed->received.data, sizeof *message);
    return feed->received.size - sizeof *message >= message->segment_size;
}

static bool receive(struct feed *feed, int wait_ms, struct error *err)
{
    struct message message;
    while (!has_message(feed, &message) &&
           TEMP_FAILURE_RETRY(poll(&(struct pollfd){ feed->socket, POLLIN }, 1, wait_ms)) > 0) {
        if (read_some(feed->socket, &feed->received, READ_BYTES) > 0)
            continue;
        return feed->received.failed
                   ? error_no_memory(err)
                   : error_set(err, ECHILD, "the recorder's process has died; `dmesg` may say why");
    }
    return true;
}

bool feed_read(struct feed *feed, struct profile **segment, struct error *err)
{
    struct message message;
    *segment = NULL;
    if (feed->state != FEED_ENDED && !receive(feed, 0, err))
        return false;
    if (!has_message(feed, &message))
        return true;
    feed->state = message.state;
    feed->narrowed = message.narrowed;
    if (message.failed) {
        *err = message.error;
        return false;
    }
    struct buffer bytes = { feed->received.data + sizeof message, message.segment_size };
    if (bytes.size)
        *segment = history_decode(&bytes, err);
    buffer_consume(&feed->received, sizeof message + bytes.size);
    return *segment || !bytes.size;
}

bool feed_start(struct feed *feed, const struct feed_request *request, struct error *err)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_errno(err, "cannot make a socket for the recorder; check `ulimit -n`");
    feed->socket = sockets[0];
    SCOPED(close_fd) int far_socket = sockets[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start the recorder; check `ulimit -u`");
    if (pid == 0) {
        close_fd(&feed->socket);
        run_feeder(request, far_socket);
        _exit(EXIT_SUCCESS);
    }
    feed->pid = pid;
    close_fd(&far_socket);
    return receive(feed, -1, err);
}

void feed_stop(struct feed *feed)
{
    close_fd(&feed->socket);
    if (feed->pid)
        TEMP_FAILURE_RETRY(waitpid(feed->pid, NULL, 0));
    buffer_free(&feed->received);
}
