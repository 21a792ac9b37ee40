#include "cli/serving.h"

#include "cli/account.h"
#include "cli/browser.h"
#include "cli/input.h"
#include "cli/perf_data_input.h"
#include "core/base/io.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

const struct option_spec serving_options[] = {
    { "listen", 0, "HOST:PORT",
      "Where to serve. The default is 127.0.0.1:8642, or the next free port. Port 0 picks a free "
      "one." },
    { "no-open", 0, NULL, "Do not open a browser." },
    { NULL },
};

/* This very program, even if its file has been replaced since. */
static const char *const upload_converter[] = {
    "/proc/self/exe", "import", "--untrusted", "-", "-o", "-", NULL
};

bool serving_prepare(struct serving *serving, const struct args *args, struct error *err)
{
    serving->args = args;
    serving->site.converter.command = upload_converter;
    serving->opens_browser = !args_has(args, "no-open");
    serving->site.access = access_new(getenv("HEARTH_TOKEN"), err);
    unsetenv("HEARTH_TOKEN");
    return serving->site.access &&
           listener_open(&serving->site.listener, args_value(args, "listen", NULL), err);
}

void serving_free(struct serving *serving)
{
    server_stop(serving->server);
    close_fd(&serving->signal_fd);
    listener_close(&serving->site.listener);
    access_free(serving->site.access);
    catalogue_free(&serving->site.catalogue);
}

/* The secret goes in the fragment, which browsers send to no one. */
static const char *make_url(struct buffer *url, struct site *site, const char *key,
                            const char *secret)
{
    SCOPED(vec_release) profile_ids ids = { 0 };
    buffer_printf(url, "http://%s:%u/", site->listener.host, site->listener.port);
    if (catalogue_list(&site->catalogue, &ids) && ids.count == 1)
        buffer_printf(url, "p/%s/", ids.items[0].text);
    buffer_printf(url, "#%s=", key);
    for (; *secret; secret++)
        buffer_printf(url,
                      isalnum((unsigned char)*secret) || strchr("-._~", *secret) ? "%c" : "%%%02X",
                      *secret);
    return buffer_text(url);
}

static void suggest_tunnel(const struct listener *listener)
{
    const char *connection = getenv("SSH_CONNECTION");
    char server[64], port[8];
    if (!connection || sscanf(connection, "%*s %*s %63s %7s", server, port) != 2)
        return;
    const struct passwd *user = getpwuid(getuid());
    bool usual_port = strcmp(port, "22") == 0;
    say("to open the URL on your own machine, first run there: ssh -N -L %u:%s:%u %s%s%s%s%s%s",
        listener->port, listener->host, listener->port, usual_port ? "" : "-p ",
        usual_port ? "" : port, usual_port ? "" : " ", user ? user->pw_name : "", user ? "@" : "",
        server);
}

/* Gives the browser's pid, or 0. The printed URL still works, so a failure is only mentioned. */
static pid_t open_browser(struct site *site)
{
    SCOPED(buffer_free) struct buffer url = { 0 };
    struct secret code;
    struct error err;
    pid_t pid = 0;
    if (access_issue_code(site->access, monotonic_ns(), &code, &err) &&
        browser_open(make_url(&url, site, "code", code.text), &pid, &err))
        return pid;
    say("%s; open the URL yourself", err.text);
    return 0;
}

static void notice_browser_exit(struct serving *serving)
{
    int status;
    if (!serving->browser || waitpid(serving->browser, &status, WNOHANG) != serving->browser)
        return;
    serving->browser = 0;
    if (status != 0)
        say("the browser did not open; open the URL yourself");
}

bool serving_wait(struct serving *serving, int socket)
{
    struct pollfd polled[] = { { socket, POLLIN }, { serving->signal_fd, POLLIN } };
    struct signalfd_siginfo received;
    char message;
    while (TEMP_FAILURE_RETRY(poll(polled, COUNT_OF(polled), -1)) > 0) {
        if (polled[0].revents)
            return read(socket, &message, 1) > 0;
        if (read(serving->signal_fd, &received, sizeof received) > 0 &&
            received.ssi_signo != SIGCHLD && socket < 0)
            return true;
        notice_browser_exit(serving);
    }
    return false;
}

static bool load_file(struct serving *serving, const char *given, struct error *err)
{
    struct catalogue *catalogue = &serving->site.catalogue;
    const char *path = given ? given : input_path(serving->args);
    struct profile_id id;
    struct profile *profile = input_open(serving->args, given, err);
    if (profile && !perf_data_embed(profile, serving->args, NULL, err)) {
        profile_free(profile);
        return false;
    }
    if (!profile || !catalogue_add_file(catalogue, path, profile, &id, err))
        return false;
    /* Only the catalogue knows whether an unfinished file is still growing. */
    SCOPED(catalogue_done)
    struct served_profile *entry = catalogue_read(catalogue, id.text, err);
    if (entry)
        input_warn(path, entry->profile);
    return entry;
}

bool serving_load(struct serving *serving, const char *const *paths, size_t path_count,
                  struct error *err)
{
    struct account caller;
    for (size_t i = 0; i < MAX(path_count, (size_t)1); i++)
        if (!load_file(serving, path_count ? paths[i] : NULL, err))
            return false;
    return !account_of_sudo_caller(&caller) || account_become(&caller, err);
}

bool serving_start(struct serving *serving, FILE *url_out, struct error *err)
{
    struct site *site = &serving->site;
    SCOPED(buffer_free) struct buffer url = { 0 };
    make_url(&url, site, "token", access_owner_token(site->access));
    if (url.failed)
        return error_no_memory(err);

    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGINT);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, no child's status could be learned */
    serving->signal_fd = signalfd(-1, &awaited, SFD_CLOEXEC);
    if (serving->signal_fd < 0)
        return error_errno(err, "cannot watch for signals; check `ulimit -n`");
    serving->server = server_start(site, err);
    if (!serving->server)
        return false;

    fprintf(url_out, "%s\n", buffer_text(&url));
    fflush(url_out);
    if (site->listener.loopback)
        suggest_tunnel(&site->listener);
    else
        say("other machines can reach this server over plain HTTP, where anyone on the way can "
            "read the token and the profiles; an SSH tunnel to 127.0.0.1 is safer");
    if (serving->opens_browser && browser_available())
        serving->browser = open_browser(site);
    return true;
}
