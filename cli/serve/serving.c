#include "cli/serve/serving.h"

#include "cli/input/folder_input.h"
#include "cli/input/input.h"
#include "cli/input/perf_data_input.h"
#include "cli/remote/remote.h"
#include "cli/serve/browser.h"
#include "core/base/io.h"
#include "core/history/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

const struct option_spec serving_options[] = {
    { OPT_LISTEN, 0, "HOST:PORT",
      "Where to serve. The default is 127.0.0.1:8642, or the next free port. Port 0 picks a free "
      "one." },
    { OPT_PUBLIC_URL, 0, "URL",
      "The address that people open, as in https://example.org/hearth/, if a proxy or a name "
      "stands before the server. Links are made with it." },
    { OPT_NO_OPEN, 0, NULL, "Do not open a browser." },
    { 0 },
};

enum { STOP_TICK_MS = 10 };
static const int64_t LAST_CHANCE_NS = NS_PER_SECOND;

/* A store's server opens one only for a person at its terminal. */
static bool wants_browser(const struct serving *serving)
{
    const struct site *site = &serving->site;
    if (args_has(serving->args, OPT_NO_OPEN) || serving->service.hides_token ||
        (serving->is_service && args_has(serving->args, OPT_USER)))
        return false;
    return !serving->storage.where.options.location ||
           (isatty(STDOUT_FILENO) && site->listener.loopback && !site->public_url.origin[0]);
}

static bool is_named_token(const char *token)
{
    const char *random = after_prefix(token, NAMED_TOKEN_PREFIX);
    return random && strlen(random) == sizeof(struct secret) - 1;
}

/* HEARTH_TOKEN is also what `push` signs in with. A named token keeps the role that its store gave
 * it, so it never becomes an owner's. */
static bool open_access(struct serving *serving, struct error *err)
{
    const char *token = getenv("HEARTH_TOKEN");
    serving->site.access = access_new(token && is_named_token(token) ? NULL : token, err);
    unsetenv("HEARTH_TOKEN");
    return serving->site.access != NULL;
}

bool serving_prepare(struct serving *serving, const struct args *args, struct error *err)
{
    serving->args = args;
    const char *public_url = args_value(args, OPT_PUBLIC_URL, NULL);
    return open_access(serving, err) && storage_parse(&serving->storage, args, err) &&
           history_options_parse(&serving->history_options, args, err) &&
           (!public_url || public_url_parse(&serving->site.public_url, public_url, err)) &&
           service_parse(&serving->service, &serving->site,
                         serving->is_service ? args : &(struct args){ 0 },
                         serving->storage.where.options.location, err) &&
           listener_open(&serving->site.listener, args_value(args, OPT_LISTEN, NULL), err);
}

void serving_free(struct serving *serving)
{
    server_stop(serving->server);
    converter_free(&serving->site.converter);
    history_close(serving->site.history);
    close_fd(&serving->agent_folder);
    retention_stop(serving->retention);
    recount_stop(serving->recount);
    upkeep_stop(serving->upkeep);
    warm_up_finish(serving->warm_up);
    close_fd(&serving->signal_fd);
    listener_close(&serving->site.listener);
    close_fd(&serving->site.log.fd);
    tls_free(&serving->site.tls);
    access_free(serving->site.access);
    catalogue_free(&serving->site.catalogue);
    store_location_free(&serving->storage.where);
}

/* A server without a store opens on its profile, if it has only one. */
static bool find_only_profile(struct serving *serving, struct short_id *id)
{
    struct store *store = serving->site.catalogue.store;
    SCOPED(entry_page_free) struct entry_page page = { 0 };
    struct error err;
    if (store_is_persistent(store) ||
        !store_list(store, &(struct list_query){ .limit = 1 }, &page, &err) || page.total != 1)
        return false;
    *id = page.entries.items[0].id;
    return true;
}

/* The secret goes in the fragment, which browsers send to no one. It may be NULL. */
static const char *make_url(struct buffer *url, struct serving *serving, const char *key,
                            const char *secret)
{
    struct short_id id;
    buffer_add_text(url, site_base_url(&serving->site, NULL).text);
    if (serving->opens_history)
        buffer_add_text(url, "explore");
    else if (find_only_profile(serving, &id))
        buffer_printf(url, "p/%s/", id.text);
    buffer_add_text(url, serving->page_query ? serving->page_query : "");
    if (secret) {
        buffer_printf(url, "#%s=", key);
        add_url_escaped(url, secret);
    }
    return buffer_text(url);
}

static void suggest_tunnel(const struct listener *listener)
{
    const char *connection = getenv("SSH_CONNECTION");
    char server[64], port[8];
    if (!connection || sscanf(connection, "%*s %*s %63s %7s", server, port) != 2)
        return;
    const struct passwd *user = getpwuid(getuid());
    bool is_default_port = strcmp(port, "22") == 0;
    say("to open the URL on your own machine, first run there: ssh -N -L %u:%s:%u %s%s%s%s%s%s",
        listener->port, listener->host, listener->port, is_default_port ? "" : "-p ",
        is_default_port ? "" : port, is_default_port ? "" : " ", user ? user->pw_name : "",
        user ? "@" : "", server);
}

/* Returns the browser's pid, or 0. The printed URL still works, so a failure is only mentioned. */
static pid_t open_browser(struct serving *serving)
{
    SCOPED(buffer_free) struct buffer url = { 0 };
    struct secret code;
    struct error err;
    pid_t pid = 0;
    if (access_issue_code(serving->site.access, monotonic_ns(), &code, &err) &&
        browser_open(make_url(&url, serving, "code", code.text), &pid, &err))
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

static bool take_stop_signal(struct serving *serving, int wait_ms)
{
    struct signalfd_siginfo received;
    return poll(&(struct pollfd){ serving->signal_fd, POLLIN }, 1, wait_ms) > 0 &&
           read(serving->signal_fd, &received, sizeof received) > 0 &&
           received.ssi_signo != SIGCHLD;
}

/* Returns the number of requests that remain at the deadline, or at another signal. */
static uint64_t wait_for_requests(struct serving *serving, int64_t wait_ns)
{
    for (int64_t deadline = monotonic_ns() + wait_ns;;) {
        uint64_t busy = connections_count(serving->site.connections).busy;
        if (!busy || monotonic_ns() >= deadline || take_stop_signal(serving, STOP_TICK_MS))
            return busy;
    }
}

static void finish_requests(struct serving *serving)
{
    server_close(serving->server);
    uint64_t left = wait_for_requests(serving, serving->site.timeout_ns);
    if (!left)
        return;
    say("stopping with %" PRIu64 " request%s unfinished", left, left == 1 ? "" : "s");
    serving->site.converter.stopping = true;
    /* A query cannot be interrupted, and the store is consistent at every moment. */
    if (connections_count(serving->site.connections).working &&
        wait_for_requests(serving, LAST_CHANCE_NS))
        _exit(EXIT_SUCCESS);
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
            received.ssi_signo != SIGCHLD && socket < 0) {
            if (received.ssi_signo == SIGTERM)
                finish_requests(serving);
            return true;
        }
        notice_browser_exit(serving);
    }
    return false;
}

static bool load_file(struct serving *serving, const char *given, struct error *err)
{
    struct catalogue *catalogue = &serving->site.catalogue;
    const char *path = given ? given : input_path(serving->args);
    struct short_id id;
    struct profile *profile = input_open(serving->args, given, err);
    if (profile && !perf_data_embed(profile, serving->args, NULL, err)) {
        profile_free(profile);
        return false;
    }
    /* In place of a URL, a path that holds no secret and names no file. */
    char stand_in[sizeof(struct input_name) + 16];
    snprintf(stand_in, sizeof stand_in, "/dev/null/%s", input_name(path).text);
    if (!profile ||
        !catalogue_add_file(catalogue, is_url(path) ? stand_in : path, profile, &id, err))
        return false;
    /* Only the catalogue knows whether an unfinished file is still growing. */
    SCOPED(profile_handle_close) struct profile_handle handle = { 0 };
    if (!catalogue_read(catalogue, id.text, &handle, err))
        return false;
    input_warn(path, handle.profile);
    return !serving->on_load || serving->on_load(serving, handle.profile, err) ||
           error_prefix(err, "%s", path);
}

/* An empty folder may be one in which an agent has yet to write. With a filter, a folder is read
 * once, like a file. */
static bool follow_folder(struct serving *serving, const char *path, struct error *err)
{
    SCOPED(vec_release) segment_file_list files = { 0 };
    serving->agent_folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (serving->agent_folder < 0)
        return error_errno(err, "cannot open %s", path);
    serving->opens_history = true;
    if (!service_drop_root(&serving->service, NULL, err))
        return false;
    if (!segment_folder_list(serving->agent_folder, &files, err))
        return error_prefix(err, "%s, as uid %u", path, geteuid());
    if (!files.count)
        say("%s has no segments yet; `hearth agent --dir` writes them, and a store is served with "
            "--store",
            path);
    return true;
}

bool serving_open_store(struct serving *serving, struct error *err)
{
    cache_set_limit(&serving->site.catalogue.cache, serving->storage.cache_bytes);
    serving->site.catalogue.store = store_open(&serving->storage.where.options, err);
    return serving->site.catalogue.store != NULL;
}

bool serving_load(struct serving *serving, const char *const *paths, size_t path_count,
                  struct error *err)
{
    /* A store's files must belong to the user who serves them. */
    const char *store = serving->storage.where.options.location;
    if (store)
        return service_drop_root(&serving->service, store, err) &&
               serving_open_store(serving, err) &&
               store_given_files(&serving->site.catalogue, serving->args, err);
    if (!serving_open_store(serving, err))
        return false;
    const char *first = path_count ? paths[0] : input_path(serving->args);
    if (path_count <= 1 && serving->is_service && !serving->on_load && is_folder(first))
        return follow_folder(serving, first, err);
    for (size_t i = 0; i < MAX(path_count, (size_t)1); i++)
        if (!load_file(serving, path_count ? paths[i] : NULL, err))
            return false;
    return service_drop_root(&serving->service, NULL, err);
}

bool serving_start(struct serving *serving, FILE *url_out, struct error *err)
{
    struct site *site = &serving->site;
    SCOPED(buffer_free) struct buffer url = { 0 };
    make_url(&url, serving, "token",
             serving->service.hides_token ? NULL : access_owner_token(site->access));
    if (url.failed)
        return error_no_memory(err);
    if (!service_open_log(&serving->service, &site->log, err))
        return false;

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
    site->retention_seconds = serving->storage.retention_ns / NS_PER_SECOND;
    if (site->retention_seconds) {
        serving->retention = retention_start(&site->catalogue, site->retention_seconds, err);
        if (!serving->retention)
            return false;
    }
    const char *shown_token =
        serving->service.hides_token ? NULL : access_owner_token(site->access);
    serving->upkeep = upkeep_start(site->catalogue.store, shown_token, err);
    if (!serving->upkeep)
        return false;
    site->history = history_open(site->catalogue.store, take_fd(&serving->agent_folder),
                                 &serving->history_options, err);
    if (!site->history || !history_start(site->history, err))
        return false;
    serving->recount = recount_start(&site->catalogue, err);
    if (!serving->recount)
        return false;
    struct short_id id;
    if (find_only_profile(serving, &id))
        serving->warm_up = warm_up_start(&site->catalogue, id);
    serving->server = server_start(site, err);
    if (!serving->server)
        return false;

    fprintf(url_out, "%s\n", buffer_text(&url));
    fflush(url_out);
    if (site->listener.loopback && !site->public_url.origin[0])
        suggest_tunnel(&site->listener);
    service_warn(site);
    if (wants_browser(serving) && browser_available())
        serving->browser = open_browser(serving);
    return true;
}

int serving_run(struct serving *serving, const struct args *args, struct error *err)
{
    if (!serving_prepare(serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    if (args_has(args, OPT_INPUT) &&
        !args_refuse_operands(args, "give several files without -i", err))
        return EXIT_USAGE;
    if (!serving_load(serving, (const char *const *)args->operands, args->operand_count, err) ||
        !serving_start(serving, stdout, err))
        return EXIT_FAILURE;
    if (serving->service.hides_token)
        say("serving on %s:%u; sign in with a token from `hearth token create`, or HEARTH_TOKEN",
            serving->site.listener.host, serving->site.listener.port);
    else if (serving->site.public_url.origin[0])
        say("serving on %s:%u until Ctrl-C", serving->site.listener.host,
            serving->site.listener.port);
    else
        say("serving until Ctrl-C");
    serving_wait(serving, -1);
    return EXIT_SUCCESS;
}
