#include "cli/command.h"
#include "cli/recording/launch.h"
#include "cli/recording/session.h"
#include "cli/serving.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool check_output(const char *output, struct error *err)
{
    struct stat info;
    if (strcmp(output, "-") != 0 && (stat(output, &info) != 0 || S_ISREG(info.st_mode)))
        return true;
    return error_set(err, EINVAL, "`run` serves the file that it records, so -o must name a file");
}

static int run(const struct args *args, struct error *err)
{
    SCOPED(record_settings_free) struct record_settings settings = { 0 };
    if (!record_settings_parse(&settings, args, err) || !check_output(settings.output, err))
        return EXIT_USAGE;
    SCOPED(serving_free) struct serving serving = SERVING_EMPTY;
    if (!serving_prepare(&serving, args, err))
        return err->code == EINVAL ? EXIT_USAGE : EXIT_CANNOT_RECORD;

    SCOPED(destination_close) struct destination destination = { .fd = -1 };
    bool finished;
    int status = record_session(&settings, &destination, &finished, err);
    if (finished && !serving_run(&serving, &destination.name, 1, stderr, err))
        return EXIT_CANNOT_RECORD;
    return status;
}

const struct command run_command = {
    .name = "run",
    .summary = "Record a command and open its profile in the browser",
    .usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
    .details = "Records as `hearth record` does, then prints a URL on standard error and serves "
               "the profile until Ctrl-C. A Ctrl-C during the recording ends only the recording. "
               "The exit status is the command's.",
    .examples = "hearth run ./server --threads 4\n"
                "hearth run -p 1234 --duration 10\n"
                "hearth run --no-open --listen 127.0.0.1:9000 -- make -j8\n",
    .options = { .tables = { record_options, symbol_options, serving_options },
                 .takes_command = true },
    .run = run,
};
