#include "cli/base/command.h"
#include "cli/record/destination.h"
#include "cli/record/push_after.h"
#include "cli/record/session.h"
#include "cli/serve/server_process.h"

#include <errno.h>

static bool check_output(const char *output, struct error *err)
{
    if (destination_is_file(output))
        return true;
    return error_set(err, EINVAL, "`run` serves the file that it records, so -o must name a file");
}

static void serve_file(void *server, const char *path)
{
    server_process_serve(server, path);
}

static int run(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { 0 };
    if (!record_settings_parse(&settings, args, err) || !check_output(settings.output, err))
        return status_of_bad_options(err);
    SCOPED(push_plan_free) struct push_plan plan = { 0 };
    int status = push_after_plan(&plan, args, &settings, err);
    if (status)
        return status;
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!serving_prepare(&serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_CANNOT_RECORD;

    SCOPED(signals_restore) struct signals signals = { 0 };
    signals_block(&signals);
    SCOPED(server_process_stop) struct server_process server = SERVER_PROCESS_NONE;
    if (!server_process_start(&server, &serving, err))
        return EXIT_CANNOT_RECORD;
    struct session_watcher watcher = { serve_file, &server, server.socket };
    struct session_result result = record_session(&settings, &signals, &watcher, err);
    status = push_after(&plan, result);
    bool serves_on = result.finished && (result.signal == 0 || result.signal == SIGINT);
    if (serves_on && !server_process_wait_for_signal(&server, &signals)) {
        error_set(err, ECHILD, "the server has exited; `hearth serve %s` serves the profile",
                  result.path);
        return EXIT_CANNOT_RECORD;
    }
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Record a command and open its profile in the browser",
    .usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
    .details = "Records as `hearth record` does, and serves the profile as it grows, at the URL "
               "printed on standard error. Ctrl-C or the page's Stop button ends the recording, "
               "and Ctrl-C after that ends the server. The exit status is the command's.",
    .examples = "hearth run ./server --threads 4\n"
                "hearth run --wall ./server\n"
                "hearth run -p 1234 --duration 10\n"
                "hearth run --no-open --listen 127.0.0.1:9000 -- make -j8\n",
    .options = { .tables = { RECORD_OPTION_TABLES, serving_options }, .takes_command = true },
    .run = run,
};
