/* The server of `run`. It has its own process so that it can drop root while the recorder keeps it.
 * The two share the growing file and a socket: the recorder sends the file's name and later a
 * message that the file is complete, and the server sends a byte when the page's Stop button is
 * pressed. The server ignores Ctrl-C, and exits when the socket closes. */
#pragma once

#include "cli/base/signals.h"
#include "cli/serve/serving.h"

/* Start from SERVER_PROCESS_NONE. */
struct server_process {
    pid_t pid;
    int socket;
};

#define SERVER_PROCESS_NONE \
    {                       \
        .socket = -1        \
    }

/* Call it with the signals blocked, while the process has one thread and no file open for writing.
 * The listener moves to the server. */
bool server_process_start(struct server_process *server, struct serving *serving, struct error *err)
    MUST_CHECK;
/* The URL is printed once the file is complete or has its first samples. */
void server_process_serve(struct server_process *server, const char *path);
/* Reports that the file is complete, and waits for a signal. Returns false if the server exits
 * first, in which case it has printed the reason. */
bool server_process_wait_for_signal(struct server_process *server, const struct signals *signals);
void server_process_stop(struct server_process *server); /* harmless if none runs */
