#include "cli/serve/server_process.h"

#include "cli/base/command.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { FIRST_SAMPLES_MS = 700 }; /* a little after the recorder's first flush */

static bool receive(int socket, char *message, size_t size)
{
    ssize_t got = TEMP_FAILURE_RETRY(recv(socket, message, size - 1, 0));
    message[MAX(got, 0)] = '\0';
    return got > 0;
}

/* A recording that fails at once gets no URL and no browser, and one that ends at once is never
 * shown unfinished. */
static bool serve_recording(struct serving *serving, int socket, struct error *err)
{
    char path[PATH_MAX], word[2];
    const char *paths[] = { path };
    if (!receive(socket, path, sizeof path))
        return true;
    serving->site.stop_fd = socket;
    if (!serving_load(serving, paths, 1, err))
        return false;
    send(socket, "", 1, MSG_NOSIGNAL);
    bool has_ended = poll(&(struct pollfd){ socket, POLLIN }, 1, FIRST_SAMPLES_MS) > 0;
    if (has_ended && !receive(socket, word, sizeof word))
        return true;
    if (!serving_start(serving, stderr, err))
        return false;
    if (!has_ended)
        say("recording; Ctrl-C or the page's Stop button ends it, and the profile stays served");
    if (has_ended || serving_wait(serving, socket)) {
        say("serving until Ctrl-C");
        serving_wait(serving, socket);
    }
    return true;
}

bool server_process_start(struct server_process *server, struct serving *serving, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot make a socket for the server; check `ulimit -n`");
    SCOPED(close_fd) int far_end = ends[1];
    server->socket = ends[0];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, "cannot start the server; check `ulimit -u`");
    if (pid > 0) {
        server->pid = pid;
        listener_close(&serving->site.listener);
        return true;
    }
    close_fd(&server->socket);
    bool served = serve_recording(serving, far_end, err);
    if (!served)
        say("%s", err->text);
    serving_free(serving);
    _exit(served ? EXIT_SUCCESS : EXIT_FAILURE);
}

void server_process_serve(struct server_process *server, const char *path)
{
    send(server->socket, path, strlen(path), MSG_NOSIGNAL);
    /* Wait until the server has opened the file, because a command that fails at once restores the
     * earlier file under that name. */
    char word[2];
    receive(server->socket, word, sizeof word);
}

bool server_process_wait_for_signal(struct server_process *server, const struct signals *signals)
{
    send(server->socket, "", 1, MSG_NOSIGNAL);
    while (waitpid(server->pid, NULL, WNOHANG) == 0)
        if (signals_wait(signals, 3600 * NS_PER_SECOND).number)
            return true;
    server->pid = 0;
    return false;
}

void server_process_stop(struct server_process *server)
{
    close_fd(&server->socket);
    if (server->pid)
        TEMP_FAILURE_RETRY(waitpid(server->pid, NULL, 0));
    server->pid = 0;
}
