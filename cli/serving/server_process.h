/* The server of `run`, in a process of its own so that it can give up root while the recorder keeps
 * it. The two share the growing file and a socket: the recorder sends the file's name and later
 * word that it is whole, and the server sends a byte when the page's Stop is pressed. The server
 * ignores Ctrl-C, and ends when the socket closes. */
#pragma once

#include "cli/base/signals.h"
#include "cli/serving/serving.h"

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
/* The URL is printed once the file is whole or has its first samples. */
void server_process_serve(struct server_process *server, const char *path);
/* Says that the file is whole, and waits for a signal. False if the server ends first, in which
 * case it has said why. */
bool server_process_await_signal(struct server_process *server, const struct signals *signals);
void server_process_stop(struct server_process *server); /* harmless if none runs */
