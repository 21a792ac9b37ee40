#include "cli/target/launch.h"

#include "cli/base/command.h"
#include "cli/base/process_setup.h"
#include "collector/proc/process_state.h"
#include "core/base/io.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

static const int64_t terminate_grace_ns = 5 * NS_PER_SECOND;

static bool is_on_path(const char *name)
{
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        char path[2 * PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
        if (access(path, F_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

static void explain_exec_failure(const char *name, struct error *err)
{
    int code = errno;
    /* execvp also fails with EACCES if the program does not exist and a folder on PATH is not
     * searchable. */
    if (code == EACCES && !strchr(name, '/') && !is_on_path(name))
        code = ENOENT;
    if (code == ENOENT && access(name, F_OK) != 0)
        error_set(err, code, "cannot run '%s': %s; check its name%s", name,
                  strchr(name, '/') ? "no such file" : "command not found",
                  strchr(name, '/') ? "" : " and PATH");
    else if (code == ENOENT && !strchr(name, '/'))
        error_set(err, code, "cannot run '%s': not on PATH; write ./%s", name, name);
    else if (code == ENOENT)
        error_set(err, code, "cannot run '%s': its interpreter is missing; check its #! line",
                  name);
    else
        error_set(err, code, "cannot run '%s': %s%s", name, strerror(code),
                  code == EACCES ? "; check that it is a file with execute permission" : "");
}

/* The child waits for one byte on the socket. It then sends back an error, or a successful exec
 * closes the socket. */
static _Noreturn void run_child(int socket, const struct launch_options *options)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
        _exit(EXIT_CANNOT_RECORD);
    struct error err = { 0 };
    unsetenv("HEARTH_TOKEN");
    for (size_t i = 0; i < COUNT_OF(options->variables); i++)
        if (options->variables[i])
            putenv(options->variables[i]);
    if (options->output_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    restore_inherited_state();
    if (!options->account || account_become(options->account, &err)) {
        /* Changing user clears this, and an exec without it would detach the events. */
        prctl(PR_SET_DUMPABLE, 1);
        execvp(options->argv[0], options->argv);
        explain_exec_failure(options->argv[0], &err);
    }
    send(socket, &err, sizeof err, MSG_NOSIGNAL);
    _exit(err.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot start '%s'", options->argv[0]);
    SCOPED(close_fd) int own_end = ends[0], child_end = ends[1];
    pid_t pid = fork();
    if (pid == 0) {
        close(own_end);
        run_child(child_end, options);
    }
    if (pid < 0)
        return error_errno(err, "cannot start '%s'; check `ulimit -u`", options->argv[0]);
    *launch = (struct launch){ pid, take_fd(&own_end), options->argv[0] };
    return true;
}

static void collect(struct launch *launch, int flags)
{
    int status = 0;
    struct rusage usage = { 0 };
    if (TEMP_FAILURE_RETRY(wait4(launch->pid, &status, flags, &usage)) == 0)
        return;
    launch->ended_at = monotonic_ns();
    launch->peak_rss = usage.ru_maxrss * 1024;
    launch->pid = 0;
    launch->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    launch->status =
        launch->fatal_signal ? EXIT_SIGNALLED + launch->fatal_signal : WEXITSTATUS(status);
    launch->context_switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
    launch->user_time_ns = usage.ru_utime.tv_sec * NS_PER_SECOND + usage.ru_utime.tv_usec * 1000;
    launch->system_time_ns = usage.ru_stime.tv_sec * NS_PER_SECOND + usage.ru_stime.tv_usec * 1000;
}

bool launch_release(struct launch *launch, struct error *err)
{
    SCOPED(buffer_free) struct buffer scratch = { 0 };
    struct process_reading waiting = { 0 };
    proc_read_memory_use((uint32_t)launch->pid, &waiting, &scratch);
    launch->rss_before_exec = waiting.peak_rss;
    launch->released_at = monotonic_ns();
    send(launch->socket, "", 1, MSG_NOSIGNAL);
    struct error failure;
    bool failed =
        TEMP_FAILURE_RETRY(read(launch->socket, &failure, sizeof failure)) == sizeof failure;
    close_fd(&launch->socket);
    if (failed) {
        *err = failure;
        collect(launch, 0);
    }
    return !failed;
}

bool launch_running(struct launch *launch)
{
    if (launch->pid)
        collect(launch, WNOHANG);
    return launch->pid != 0;
}

bool launch_knows_peak(const struct launch *launch)
{
    enum { TOUCHED_BY_EXEC = 1 << 20 }; /* of hearth's and libc's code, after the release */
    return !launch->pid && launch->peak_rss > launch->rss_before_exec + TOUCHED_BY_EXEC;
}

void launch_cancel(struct launch *launch)
{
    if (!launch->pid || launch->socket < 0)
        return;
    shutdown(launch->socket, SHUT_RDWR);
    close_fd(&launch->socket);
    collect(launch, 0);
}

struct interruption launch_wait(struct launch *launch, const struct signals *signals,
                                int64_t timeout_ns)
{
    struct interruption interruption = { 0 };
    int64_t began = monotonic_ns();
    while (launch_running(launch) && !interruption.number) {
        int64_t left = timeout_ns - (monotonic_ns() - began);
        if (left <= 0)
            break;
        interruption = signals_wait(signals, MIN(left, NS_PER_SECOND));
    }
    return interruption;
}

int launch_end(struct launch *launch, const struct signals *signals,
               struct interruption interruption)
{
    if (!launch_running(launch))
        return launch->status;
    if (interruption.number) {
        if (!interruption.from_terminal)
            kill(launch->pid, interruption.number);
        launch_wait(launch, signals, INTERRUPT_GRACE_NS);
    }
    if (launch_running(launch)) {
        kill(launch->pid, SIGTERM);
        launch_wait(launch, signals, terminate_grace_ns);
    }
    if (launch_running(launch)) {
        say("%s (pid %d) ignores SIGTERM and is left running", launch->name, launch->pid);
        return interruption.number ? EXIT_SIGNALLED + interruption.number : 0;
    }
    return interruption.number ? launch->status : 0;
}
